"""The runtime, the dispatcher, and the folders that register MCP methods with it."""
