"""MCP over a websocket: one JSON-RPC message per text frame."""

import asyncio
import time
from contextlib import suppress
from urllib.parse import parse_qs

from mcp_resources.auth import credentials, origins, tickets
from mcp_resources.auth.credential_cache import AuthState
from mcp_resources.core import reply_memory, threads
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import Refusal, RpcError
from mcp_resources.server.clients.duplex import Connection
from mcp_resources.server.runtime import Runtime, current_runtime, unavailable
from mcp_resources.transports import large_replies
from mcp_resources.transports.consumers import McpConsumer, Receive, Send

SUBPROTOCOL = "mcp"
POLICY_VIOLATION = 1008
MESSAGE_TOO_BIG = 1009


class _Socket(Connection):
    send: Send

    async def write(self, data: bytes) -> None:
        if self.close_reason is None:
            await self.send({"type": "websocket.send", "text": data.decode()})

    async def send_reply(self, reply: bytes) -> None:
        sending = super().send_reply(reply)
        if reply_memory.is_counted():
            sending = large_replies.send_frame(
                self.send, sending, self.runtime.settings.BODY_TIMEOUT
            )
        await sending


class WebsocketConsumer(McpConsumer):
    """Authenticates the handshake, then hands each frame to the dispatcher."""

    response_events = ("websocket.http.response.start", "websocket.http.response.body")

    async def serve(self, receive: Receive) -> None:
        await receive()
        runtime = current_runtime()
        try:
            socket = _Socket(
                runtime, await self._authenticate(runtime), self.slug, self.headers, self.address
            )
            runtime.connection_limits.check(socket.caller)
        except RpcError as error:
            await self._refuse(error)
            return
        offered = SUBPROTOCOL in self.scope.get("subprotocols", ())
        accept = {"type": "websocket.accept", "subprotocol": SUBPROTOCOL if offered else None}
        await self.base_send(accept)
        socket.send, socket.secure = self.base_send, self.scope.get("scheme") == "wss"
        runtime.connection_limits.expected[socket] = (
            time.monotonic() + runtime.settings.IDLE_TIMEOUT
        )
        limit = runtime.settings.MAX_MESSAGE_BYTES

        async def read() -> bytes | None:
            while (event := await receive())["type"] == "websocket.receive":
                if (text := event.get("text")) is None:
                    error = jsonrpc.Malformed("it must be in a text frame")
                    await socket.write(jsonrpc.error(None, error, socket.revision))
                elif len(data := text.encode()) <= limit:
                    return bytes(data)
                else:
                    socket.close_reason = jsonrpc.too_large(limit)
                    break
            return None

        await socket.serve(read, finish=False)
        if (close_reason := socket.close_reason) is not None:
            code = MESSAGE_TOO_BIG if close_reason.status == 413 else POLICY_VIOLATION
            reason = close_reason.message.encode()[:123].decode(errors="ignore")
            # A client that has stopped reading would hold this send for ever.
            with suppress(OSError):
                async with asyncio.timeout(1):
                    await self.base_send(
                        {"type": "websocket.close", "code": code, "reason": reason}
                    )

    async def _authenticate(self, runtime: Runtime) -> AuthState:
        origins.check(self.headers)
        credential: credentials.Credential | None
        credential = credentials.identify(self.headers, self.scope.get("scheme") == "wss")
        query = parse_qs(self.query.decode("latin-1"), True)
        if "ticket" in query:
            runtime.throttle_unverified(self.address)
            try:
                credential = await threads.query(
                    tickets.redeem, query["ticket"][0], pool_name="auth"
                )
            except threads.DATABASE_ERRORS:
                raise unavailable() from None
        auth = await runtime.authenticate(credential, self.address)
        auth.check_endpoint(self.slug)
        runtime.view(auth.principal, self.slug)
        if runtime.subscriptions.closing:
            raise Refusal(503, "The server is shutting down.")
        return auth

    async def _refuse(self, error: RpcError) -> None:
        if "websocket.http.response" in (self.scope.get("extensions") or ()):
            body = jsonrpc.error(None, error)
            await self.respond(error.status, body, self.error_headers(error))
        else:
            await self.base_send({"type": "websocket.close"})
