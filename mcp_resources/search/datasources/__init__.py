"""Sync data sources, index their documents, and explain why one serves nothing."""
