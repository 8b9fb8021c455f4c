"""``list_resources``, ``search`` and ``fetch``, for hosts that show no resources.

``search`` and ``fetch`` have the names and the fields that ChatGPT's research mode requires.
"""

from mcp_resources.server.built_in import fetching, listing, searching

__all__ = ["fetching", "listing", "searching"]
