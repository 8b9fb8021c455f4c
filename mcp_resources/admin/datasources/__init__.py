"""The admin of data sources."""
