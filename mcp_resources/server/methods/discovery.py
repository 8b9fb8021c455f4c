"""How a client starts: ``server/discover``, or the handshake with its ``ping`` and log level."""

from typing import Any

from mcp_resources.catalogue.visibility import View
from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.protocol.revisions import (
    LATEST_HANDSHAKE,
    LOG_LEVELS,
    REVISIONS,
    SERVER_INFO_KEY,
    Revision,
)
from mcp_resources.server import params, registry
from mcp_resources.server.clients.base import Request, Result

PRIVATE = {"ttlMs": 0, "cacheScope": "private"}
"""The cache hint of a result that differs by caller, and must follow changes at once."""


@registry.method("server/discover", registry.STATELESS)
def discover(request: Request) -> Result:
    """The revisions, capabilities and identity of the server."""
    view = request.view()
    return {
        "supportedVersions": list(REVISIONS),
        **_capabilities_and_instructions(request, view, request.revision),
        "_meta": {SERVER_INFO_KEY: _server_info(request, view, request.revision)},
        **PRIVATE,
    }


def _capabilities_and_instructions(
    request: Request, view: View, revision: Revision
) -> dict[str, Any]:
    """The capabilities, and the collection's or else the site's instructions."""
    own = view.collection and view.collection.instructions
    instructions = own or str(request.runtime.settings.INSTRUCTIONS)
    result = {"capabilities": registry.capabilities(request, revision)}
    return {**result, "instructions": instructions} if instructions else result


def _server_info(request: Request, view: View, revision: Revision) -> dict[str, Any]:
    """The site's ``serverInfo``, under a collection's title if it has one."""
    info: dict[str, Any] = dict(request.runtime.identity.full)
    if view.collection and view.collection.title:
        info["title"] = view.collection.title
    # ``trim`` keeps every description, but a server's came in the same revision as icons.
    if not revision.has("icons"):
        info.pop("description", None)
    return revision.trim(info)


# Only the client capabilities that we use are kept, so that a session id stays short.
_CAPABILITIES = {"elicitation": ("form", "url"), "sampling": ("tools", "context"), "roots": ()}

registry.capability("logging")


@registry.method("initialize", registry.HANDSHAKE)
def initialize(request: Request) -> Result:
    """Agree on the client's revision if we have it, and else offer our newest."""
    revision = REVISIONS.get(params.required(request.params, "protocolVersion", str))
    if revision is None or revision.stateless:
        revision = LATEST_HANDSHAKE
    declared = params.optional(request.params, "capabilities", dict) or {}
    capabilities: dict[str, dict[str, object]] = {
        name: {part: {} for part in parts if part in declared[name]}
        for name, parts in _CAPABILITIES.items()
        if isinstance(declared.get(name), dict)
    }
    if revision.name < "2025-06-18":
        capabilities.pop("elicitation", None)
    view = request.view()
    request.client.store_handshake(revision, capabilities)
    return {
        "protocolVersion": revision.name,
        "serverInfo": _server_info(request, view, revision),
        **_capabilities_and_instructions(request, view, revision),
    }


@registry.method("ping", registry.HANDSHAKE)
def ping(request: Request) -> Result:
    """Show that the server is there."""
    return {}


@registry.method("logging/setLevel", registry.HANDSHAKE)
async def set_level(request: Request) -> Result:
    """Set the least severe log level that the client wants."""
    level = params.required(request.params, "level", str)
    if level not in LOG_LEVELS:
        raise InvalidParams(f'"level" must be one of: {", ".join(LOG_LEVELS)}.')
    await request.client.set_log_level(level)
    return {}
