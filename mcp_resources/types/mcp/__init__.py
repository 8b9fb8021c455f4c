"""The ``mcp`` type, and its client for upstream servers."""
