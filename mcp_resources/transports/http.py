"""MCP over Streamable HTTP."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from mcp_resources.auth import credentials, origins
from mcp_resources.core import reply_memory, threads
from mcp_resources.core.reply_memory import SMALL_BYTES
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import Refusal, RpcError
from mcp_resources.protocol.jsonrpc import Message
from mcp_resources.protocol.revisions import HTTP_DEFAULT, REVISIONS
from mcp_resources.server.clients.http_exchange import Exchange
from mcp_resources.server.dispatch import handle, unsupported
from mcp_resources.server.outcomes import ErrorReply, Pending, error_reply
from mcp_resources.server.runtime import current_runtime, unavailable
from mcp_resources.transports import headers, large_replies
from mcp_resources.transports.consumers import JSON, McpConsumer, Receive, Send

KEEP_ALIVE_SECONDS = 15
# A task starts to watch for a disconnect only after this long, so quick requests need none.
WATCH_AFTER_SECONDS = 0.05

_STREAM = (
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
)
_GONE = Refusal(499, "The client has gone.")


class _Response(Exchange):
    """Becomes a stream of events if something has to be sent before the reply."""

    send: Send
    extra: origins.Headers = ()
    streaming = False

    def is_stateless(self) -> bool:
        return self.revision is None or self.revision.stateless

    def check_envelope(self, method: str, params: Message, version: str) -> None:
        headers.check_mirrors(self.headers, method, params, version)

    def check_arguments(self, schema: Message, arguments: Message) -> None:
        headers.check_arguments(self.headers, schema, arguments)

    async def read_body(self, receive: Receive) -> bytes:
        """The request's body, within the limits on its size and its time."""
        settings, expected = self.runtime.settings, self.runtime.connection_limits.expected
        length = self.headers.get(b"content-length", b"")
        room = settings.MAX_MESSAGE_BYTES
        if length.isdigit() and (len(length) > 18 or int(length) > room):
            raise jsonrpc.too_large(room)
        chunks = []
        task = self._task = asyncio.current_task()
        expected[self] = time.monotonic() + settings.BODY_TIMEOUT
        try:
            while (event := await receive())["type"] == "http.request":
                chunks.append(event.get("body", b""))
                if (room := room - len(chunks[-1])) < 0:
                    raise jsonrpc.too_large(settings.MAX_MESSAGE_BYTES)
                if not event.get("more_body"):
                    return b"".join(chunks)
        except asyncio.CancelledError:
            if self.close_reason is None or task is None or task.uncancel():
                raise
        finally:
            del expected[self]
            self._task = None
        raise self.close_reason or _GONE.with_traceback(None)

    def overdue(self) -> None:
        limit = self.runtime.settings.BODY_TIMEOUT
        self.refused(Refusal(408, f"The message did not arrive within {limit:g} seconds."))

    async def open(self) -> None:
        if not self.streaming:
            self.streaming = True
            fields = (*_STREAM, *self.extra)
            await self.send({"type": "http.response.start", "status": 200, "headers": fields})

    async def emit(self, chunk: bytes, more: bool = True) -> None:
        await self.open()
        if len(chunk) > SMALL_BYTES:
            await self.send_large(chunk, more)
        else:
            await self.send({"type": "http.response.body", "body": chunk, "more_body": more})

    async def send_large(self, body: bytes, more: bool) -> None:
        await large_replies.send_body(self.send, body, self.runtime.settings.BODY_TIMEOUT, more)

    async def write(self, data: bytes) -> None:
        # An empty message is a comment, which keeps proxies from closing a quiet stream.
        await self.emit(b"event: message\ndata: %b\n\n" % data if data else b":\n\n")


class HttpConsumer(McpConsumer):
    """Serves one request. One that has nothing to wait for makes no task and no query."""

    async def serve(self, receive: Receive) -> None:
        response = None
        try:
            if len(self.headers) != len(self.scope["headers"]):
                self.headers = headers.merge_repeated(self.scope["headers"])
            self.cors = origins.check(self.headers)
            method = self.scope["method"]
            if method == "OPTIONS":
                await self.respond(204, b"", origins.preflight(self.headers))
                return
            runtime, now = current_runtime(), time.monotonic()
            secure = self.scope.get("scheme") == "https"
            credential = credentials.identify(self.headers, secure)
            auth = runtime.credential_cache.find(credential, now)
            if auth is None or now >= runtime.follower.good_until:
                auth = await runtime.authenticate(credential, self.address)
            auth.check_endpoint(self.slug)
            if self.slug is not None:
                runtime.view(auth.principal, self.slug)
            response = _Response(runtime, auth, self.slug, self.headers, self.address)
            response.send, response.extra, response.secure = self.base_send, self.cors, secure
            if method == "POST":
                await self._post(response, receive)
            else:
                await self._get(response, receive, method)
        except RpcError as error:
            if error is not _GONE:
                reply = error_reply(None, error, response.revision if response else None)
                await self.respond(error.status, reply, self.error_headers(error))

    def _negotiate(self, response: _Response) -> bool:
        """Settle the revision and the session. Returns whether the client takes JSON."""
        given = self.headers
        takes_json, response.can_push = headers.accepted(
            given.get(b"accept"), given.get(b"content-type")
        )
        version = given.get(headers.VERSION)
        revision = HTTP_DEFAULT if version is None else headers.REVISION_BY_HEADER.get(version)
        response.revision = revision
        if revision is not None and not revision.stateless and headers.SESSION in given:
            response.join(given[headers.SESSION])
        return takes_json

    def _require_revision(self, response: _Response) -> None:
        """Refuse an unknown revision in the header, where no request's ``_meta`` has done so."""
        if response.revision is None:
            raise unsupported(self.headers[headers.VERSION].decode("latin-1"))

    async def _post(self, response: _Response, receive: Receive) -> None:
        takes_json = self._negotiate(response)
        body = await response.read_body(receive)
        now = time.monotonic()
        # A slow body may have outlasted the caller's credential.
        if now >= response.auth.good_until or now >= response.runtime.follower.good_until:
            await response.refresh()
        reply = handle(response, body, now)
        if isinstance(reply, Pending):
            with response.runtime.reply_memory.replying(response.caller):
                await self._reply(response, await self._await(response, reply, receive), takes_json)
        else:
            await self._reply(response, reply, takes_json)

    async def _reply(self, response: _Response, reply: bytes | None, takes_json: bool) -> None:
        if response.new_session is not None:
            self.cors = response.extra = (*self.cors, (headers.SESSION, response.new_session))
        error = reply.error if type(reply) is ErrorReply else None
        if response.streaming:
            await _close(response, reply)
        elif reply is None:
            self._require_revision(response)
            await self.respond(202, b"")
        elif error is not None and error.status != 200:
            await self.respond(error.status, reply, self.error_headers(error))
        elif not takes_json:
            await _close(response, reply)
        elif reply_memory.is_counted():
            fields = (JSON, (b"content-length", b"%d" % len(reply)), *self.cors)
            await self.base_send({"type": "http.response.start", "status": 200, "headers": fields})
            with suppress(OSError):
                await response.send_large(reply, more=False)
        else:
            await self.respond(200, reply)

    async def _await(self, response: _Response, pending: Pending, receive: Receive) -> bytes | None:
        reply = None

        async def perform() -> None:
            nonlocal reply
            reply = await response.perform(pending)
            await response.outbox.flush()

        # Before 2026-07-28 a lost connection cancels nothing: the client may only be cut off.
        watched = receive if response.is_stateless() else None
        try:
            await _hold(response, perform(), watched)
        finally:
            pending.close()
        if response.close_reason is not None:
            return error_reply(pending.id, response.close_reason, response.revision)
        if reply is None and pending.id is not None and response.can_push:
            # A cancelled request gets no response, so its stream just ends.
            await response.open()
        return reply

    async def _get(self, response: _Response, receive: Receive, method: str) -> None:
        if method == "GET":
            self._negotiate(response)
            self._require_revision(response)
        if response.session is None:
            newest = next(iter(REVISIONS))
            raise Refusal(
                405,
                f"POST a JSON-RPC message. Only a session from before {newest} has a GET stream, "
                "and a session needs no DELETE.",
            )
        if not response.can_push:
            raise Refusal(406, "A GET opens a stream: accept text/event-stream.")
        response.throttle()
        try:
            await _hold(response, response.stream(partial(response.write, b"")), receive)
        except threads.DATABASE_ERRORS:
            raise unavailable() from None
        await _close(response, None)


async def _hold(
    response: _Response, work: Coroutine[Any, Any, None], receive: Receive | None
) -> None:
    """Run work that may take long: keep a stream alive, and end if the client leaves."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle
    watcher: asyncio.Task[None] | None = None

    def tick(first: bool) -> None:
        nonlocal timer, watcher
        timer = loop.call_later(KEEP_ALIVE_SECONDS, tick, False)
        if first and receive is not None:
            watcher = loop.create_task(watch(receive))
        elif response.streaming and not first:
            response.outbox.put(b"")

    async def watch(receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        response.refused(_GONE)

    timer = loop.call_later(WATCH_AFTER_SECONDS, tick, True)
    try:
        response.runtime.connection_limits.check(response.caller)
        await response.hold(work)
    finally:
        timer.cancel()
        work.close()
        response.outbox.close()
        if watcher is not None:
            watcher.cancel()
    if response.close_reason is _GONE:
        raise _GONE.with_traceback(None)


async def _close(response: _Response, reply: bytes | None) -> None:
    # A client that has stopped reading would hold these sends for ever.
    with suppress(OSError):
        async with asyncio.timeout(1 if response.close_reason else None):
            if reply is not None:
                await response.write(reply)
            await response.emit(b"", more=False)
