"""Which function serves which method, in which revisions."""

from collections.abc import Callable

from mcp_resources.protocol.errors import METHOD_NOT_FOUND, RpcError
from mcp_resources.server.clients.base import Later, Request, Result
from mcp_resources.server.methods import completion, discovery, handshake, lists, prompts, reads
from mcp_resources.server.subscriptions import listen
from mcp_resources.server.tools import methods

Method = Callable[[Request], Result | Later]

_ALWAYS: dict[str, Method] = {
    "resources/list": lists.list_resources,
    "resources/templates/list": lists.list_templates,
    "resources/read": reads.read,
    "completion/complete": completion.complete,
    "tools/list": methods.list_tools,
    "tools/call": methods.call_tool,
    "prompts/list": prompts.list_prompts,
    "prompts/get": prompts.get_prompt,
}
_STATELESS: dict[str, Method] = _ALWAYS | {
    "server/discover": discovery.discover,
    listen.LISTEN: listen.listen,
}
_HANDSHAKE: dict[str, Method] = _ALWAYS | {
    "initialize": handshake.initialize,
    "ping": handshake.ping,
    "logging/setLevel": handshake.set_level,
    "resources/subscribe": handshake.subscribe,
    "resources/unsubscribe": handshake.unsubscribe,
}


def find(request: Request) -> Method:
    """The function for a request, if its revision has the method."""
    stateless = request.revision.stateless
    method = (_STATELESS if stateless else _HANDSHAKE).get(request.method)
    if method is None:
        message = f"Method not found: {request.method[:100]} (revision {request.revision.name})"
        raise RpcError(METHOD_NOT_FOUND, message, status=404 if stateless else 200)
    return method
