"""The MCP methods for discovery, resources, prompts and completion."""
