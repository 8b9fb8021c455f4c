"""The REST API under ``/api/mcp/``."""
