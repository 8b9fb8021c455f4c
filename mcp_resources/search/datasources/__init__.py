"""Index the documents of data sources, in the background."""
