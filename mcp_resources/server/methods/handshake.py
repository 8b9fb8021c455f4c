"""``initialize``, ``ping`` and ``logging/setLevel``, which only the handshake revisions have."""

from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.protocol.revisions import LATEST_HANDSHAKE, LOG_LEVELS, REVISIONS
from mcp_resources.server import params, registry
from mcp_resources.server.clients.base import Request, Result
from mcp_resources.server.methods import discovery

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
        "serverInfo": discovery.server_info(request, view, revision),
        **discovery.capabilities_and_instructions(request, view, revision),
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
