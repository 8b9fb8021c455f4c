"""Changes to entries: drafts, tags and access, publishing, and the entries of functions."""
