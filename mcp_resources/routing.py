"""Put the MCP endpoint in front of an ASGI application."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp_resources.transports.consumers import Application, Receive, Scope, Send


def with_mcp(app: Any, path: str = "/mcp") -> "Application":
    """Serve MCP at ``path`` and collections below it, and pass everything else to ``app``."""
    # A site imports this module before get_asgi_application() has loaded the models.
    from mcp_resources.auth import challenges
    from mcp_resources.transports import lifecycle
    from mcp_resources.transports.http import HttpConsumer
    from mcp_resources.transports.websocket import WebsocketConsumer

    endpoint = "/" + path.strip("/")
    below = endpoint.rstrip("/") + "/"
    challenges.endpoints.add(endpoint.rstrip("/"))
    consumers = {"http": HttpConsumer, "websocket": WebsocketConsumer}
    probes = {"health/live": "live", "health/ready": "ready"}
    started = False

    async def application(scope: "Scope", receive: "Receive", send: "Send") -> None:
        nonlocal started
        if not started:
            started = True
            lifecycle.drain_on_signal()
            lifecycle.freeze_when_loaded()
        kind = scope["type"]
        if kind == "lifespan":
            return await lifecycle.lifespan(app, scope, receive, send)
        if (consumer := consumers.get(kind)) is not None:
            route = scope["path"].removeprefix(scope.get("root_path", ""))
            if route in (endpoint, below):
                return await consumer()(scope, receive, send)
            if route.startswith(below):
                rest = route[len(below) :].removesuffix("/")
                if "/" not in rest:
                    return await consumer(rest)(scope, receive, send)
                if rest in probes and kind == "http":
                    return await lifecycle.HealthConsumer(probes[rest])(scope, receive, send)
        # The Connect page has no other way to learn where the endpoint is.
        await app({**scope, "mcp_path": endpoint}, receive, send)
        return None

    return application
