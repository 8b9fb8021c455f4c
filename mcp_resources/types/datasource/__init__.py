"""The types that serve the documents and figures of data sources."""
