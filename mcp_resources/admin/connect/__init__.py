"""The Connect page, with a configuration for each MCP host."""
