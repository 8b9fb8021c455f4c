"""``server/discover``, and what it has in common with the handshake."""

from typing import Any

from mcp_resources.catalogue.visibility import View
from mcp_resources.protocol.revisions import REVISIONS, SERVER_INFO_KEY, Revision
from mcp_resources.server import registry
from mcp_resources.server.clients.base import Request, Result

PRIVATE = {"ttlMs": 0, "cacheScope": "private"}
"""The cache hint of a result that differs by caller, and must follow changes at once."""


@registry.method("server/discover", registry.STATELESS)
def discover(request: Request) -> Result:
    """The revisions, capabilities and identity of the server."""
    view = request.view()
    return {
        "supportedVersions": list(REVISIONS),
        **capabilities_and_instructions(request, view, request.revision),
        "_meta": {SERVER_INFO_KEY: server_info(request, view, request.revision)},
        **PRIVATE,
    }


def capabilities_and_instructions(
    request: Request, view: View, revision: Revision
) -> dict[str, Any]:
    """The capabilities, and the collection's or else the site's instructions."""
    own = view.collection and view.collection.instructions
    instructions = own or str(request.runtime.settings.INSTRUCTIONS)
    result = {"capabilities": registry.capabilities(request, revision)}
    return {**result, "instructions": instructions} if instructions else result


def server_info(request: Request, view: View, revision: Revision) -> dict[str, Any]:
    """The site's ``serverInfo``, under a collection's title if it has one."""
    info: dict[str, Any] = dict(request.runtime.identity.full)
    if view.collection and view.collection.title:
        info["title"] = view.collection.title
    # ``trim`` keeps every description, but a server's came in the same revision as icons.
    if not revision.has("icons"):
        info.pop("description", None)
    return revision.trim(info)
