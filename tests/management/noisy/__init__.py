"""An app whose handler writes to standard output in every way, and settings that have it."""
