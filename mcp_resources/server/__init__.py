"""The dispatcher, and one function per MCP method."""
