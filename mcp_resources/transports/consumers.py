"""What the HTTP and websocket consumers share."""

from collections.abc import Awaitable, Callable
from typing import Any

from channels.consumer import AsyncConsumer

from mcp_resources.auth import challenges, origins
from mcp_resources.protocol.errors import RpcError

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

JSON = (b"content-type", b"application/json")


class McpConsumer(AsyncConsumer):
    """A Channels consumer that reads its own messages.

    The stock loop makes a task and a thread hop for each message, and opens a channel for each
    connection. That is two thirds of a request's cost, and we need neither: the thread pools tidy
    database connections, and each process listens to the channel layer once.
    """

    scope: Any
    base_send: Any
    cors: origins.Headers = ()
    response_events = ("http.response.start", "http.response.body")

    def __init__(self, slug: str | None = None) -> None:
        self.slug = slug

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self.scope = scope
        self.base_send = send
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        # The server logs the URL from this scope, and a ticket must not reach its log.
        self.query: bytes = scope.get("query_string", b"")
        scope["query_string"] = b""
        client = scope.get("client")
        self.address: str | None = client[0] if client else None
        await self.serve(receive)

    async def serve(self, receive: Receive) -> None:
        """Serve the request or the socket to its end."""
        raise NotImplementedError

    async def respond(self, status: int, body: bytes, headers: origins.Headers = ()) -> None:
        """Send a whole HTTP response."""
        start, rest = self.response_events
        length = (b"content-length", b"%d" % len(body))
        fields = ((JSON, length) if body else (length,)) + headers + self.cors
        await self.base_send({"type": start, "status": status, "headers": fields})
        await self.base_send({"type": rest, "body": body})

    def error_headers(self, error: RpcError) -> origins.Headers:
        """The headers that go with an error."""
        return challenges.advice(error, self.headers, self.scope)
