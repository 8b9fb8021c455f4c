"""The admin of connections."""
