"""For a site's own tests: an in-process client, and the contract that every type keeps."""

from mcp_resources.testing.client import Client, McpError, publish
from mcp_resources.testing.contract import HandlerContract

__all__ = ["Client", "HandlerContract", "McpError", "publish"]
