"""MCP and JSON-RPC as plain values, with no Django and no I/O."""
