"""``subscriptions/listen``, and the handshake revisions' methods to subscribe and unsubscribe."""

import asyncio
from contextlib import suppress

from mcp_resources.core.exceptions import ReadError
from mcp_resources.protocol.errors import Refusal
from mcp_resources.protocol.revisions import SUBSCRIPTION_KEY
from mcp_resources.server import params, registry
from mcp_resources.server.clients.base import Request, Result

LISTEN = "subscriptions/listen"


@registry.method(LISTEN, registry.STATELESS)
async def listen(request: Request) -> Result:
    """Acknowledge what can be sent, then send it until either side ends the request."""
    wanted = params.required(request.params, "notifications", dict)
    lists = bool(params.optional(wanted, "resourcesListChanged", bool))
    prompts = bool(params.optional(wanted, "promptsListChanged", bool))
    asked = params.optional(wanted, "resourceSubscriptions", list)
    if not request.client.can_push:
        raise Refusal(406, "A subscription is a stream: accept text/event-stream.")
    request.view()
    meta = {"_meta": {SUBSCRIPTION_KEY: request.id}}
    listener = request.client.listen(lists=lists, prompts=prompts, meta=meta)
    try:
        listener.check_room(len(asked or ()))
        uris = list(dict.fromkeys(params.uri(request, uri) for uri in asked or ()))

        async def accepted(uri: str) -> bool:
            with suppress(ReadError):
                await listener.subscribe(uri)
                return True
            return False

        verdicts = await asyncio.gather(*map(accepted, uris))
        agreed: dict[str, object] = {"resourcesListChanged": True} if lists else {}
        if prompts:
            agreed["promptsListChanged"] = True
        if asked is not None:
            agreed["resourceSubscriptions"] = [
                u for u, ok in zip(uris, verdicts, strict=True) if ok
            ]
        await request.runtime.child_watches.settle([listener])
        listener.acknowledge({"notifications": agreed})
        await listener.ended.wait()
    finally:
        listener.close()
    return meta


@registry.method("resources/subscribe", registry.HANDSHAKE)
async def subscribe(request: Request) -> Result:
    """Send ``resources/updated`` for a URI from now on."""
    await request.client.subscribe(params.uri(request, request.params.get("uri")))
    return {}


@registry.method("resources/unsubscribe", registry.HANDSHAKE)
async def unsubscribe(request: Request) -> Result:
    """Stop sending ``resources/updated`` for a URI."""
    await request.client.unsubscribe(params.uri(request, request.params.get("uri")))
    return {}
