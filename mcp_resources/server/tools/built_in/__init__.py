"""``list_resources``, ``search`` and ``fetch``, for hosts that show no resources.

``search`` and ``fetch`` have the names and the fields that ChatGPT's research mode requires.
"""

from mcp_resources.server.tools.built_in import fetch, list_resources, search

__all__ = ["fetch", "list_resources", "search"]
