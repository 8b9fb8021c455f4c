"""The ways in for MCP clients. They translate, and decide nothing."""
