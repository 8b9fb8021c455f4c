"""A client that keeps one two-way connection: a websocket, or standard streams."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any

from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import Refusal, RpcError
from mcp_resources.protocol.jsonrpc import Malformed, Message, RequestId
from mcp_resources.protocol.revisions import Revision
from mcp_resources.server.clients.base import DEFAULT_LOG_LEVEL, Client
from mcp_resources.server.dispatch import handle
from mcp_resources.server.outcomes import ErrorReply, Pending, error_reply
from mcp_resources.server.subscriptions.listeners import Listener
from mcp_resources.server.subscriptions.methods import LISTEN


class Connection(Client):
    """Serves messages as they come. A request that has to wait gets a task of its own."""

    _listener: Listener | None = None
    _log_level = DEFAULT_LOG_LEVEL
    _waiting = _waiting_bytes = 0
    _last_heard = 0.0

    async def serve(self, read: Callable[[], Awaitable[bytes | None]], *, finish: bool) -> None:
        """Serve until ``read`` gives None. With ``finish``, requests under way are answered."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._running: dict[Any, asyncio.Task[Any]] = {}
        self._questions: dict[RequestId, asyncio.Future[Message]] = {}
        try:
            with suppress(OSError):
                await self.hold(self._serve(read, finish))
        finally:
            self.runtime.connection_limits.expected.pop(self, None)
            self.outbox.close()
            for task in self._tasks:
                task.cancel()

    async def _serve(self, read: Callable[[], Awaitable[bytes | None]], finish: bool) -> None:
        follower, auth = self.runtime.follower, self.auth
        while (data := await read()) is not None:
            now = self._last_heard = time.monotonic()
            self.unavailable_error = None
            if now >= follower.good_until or now >= auth.good_until:
                try:
                    await self.refresh()
                except RpcError as error:
                    self.unavailable_error = error
            outcome = handle(self, data, now)
            if isinstance(outcome, Pending):
                outcome = self._start(outcome, len(data))
            if outcome is not None:
                # Bypassing the outbox gives back-pressure: we read no more until this is sent.
                await self.write(outcome)
        if finish:
            await asyncio.sleep(0)
            for listener in self.listeners:
                listener.ended.set()
            for question in self._questions.values():
                if not question.done():
                    question.set_result({})
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self.outbox.flush()

    def _start(self, pending: Pending, size: int) -> bytes | None:
        settings = self.runtime.settings
        refusal: RpcError
        if pending.id in self._running:
            refusal = Malformed("a request with this id is still under way", pending.id)
        elif self._waiting >= settings.MAX_IN_FLIGHT + settings.MAX_QUEUED:
            message = f"This connection already has {self._waiting:,} requests waiting."
            refusal = Refusal(429, message, {"retryAfter": 1})
        elif self._tasks and self._waiting_bytes + size > (limit := settings.MAX_QUEUED_BYTES):
            message = f"This connection's waiting requests are over {limit:,} bytes."
            refusal = Refusal(429, message, {"retryAfter": 1})
        else:
            # A subscription stays open, so it counts against MAX_SUBSCRIPTIONS instead.
            counted = pending.method != LISTEN
            task = asyncio.create_task(self._answer(pending, counted))
            self._waiting += counted
            self._waiting_bytes += size
            self._tasks.add(task)
            if pending.id is not None:
                self._running[pending.id] = task

            def done(task: asyncio.Task[None]) -> None:
                self._waiting -= counted
                self._waiting_bytes -= size
                self._tasks.discard(task)
                if self._running.get(pending.id) is task:
                    del self._running[pending.id]
                pending.close()

            task.add_done_callback(done)
            return None
        pending.close()
        return error_reply(pending.id, refusal, self.revision)

    async def _answer(self, pending: Pending, counted: bool) -> None:
        async with self._slots if counted else nullcontext():
            with self.runtime.reply_memory.replying(self.caller), suppress(OSError):
                reply = await pending.work
                self._running.pop(pending.id, None)
                if reply is None:
                    return
                await self.send_reply(reply)
                if pending.method == LISTEN and not isinstance(reply, ErrorReply):
                    # No stream closes here, so the specification asks for this notice too.
                    ended = {"requestId": pending.id}
                    await self.write(jsonrpc.notification("notifications/cancelled", ended))

    async def send_reply(self, reply: bytes) -> None:
        """Send a reply that was awaited, after the messages that belong before it."""
        await self.outbox.flush()
        await self.write(reply)

    @cached_property
    def _slots(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(self.runtime.settings.MAX_IN_FLIGHT)

    def overdue(self) -> None:
        # A subscriber may have nothing to say for days.
        now, limit = time.monotonic(), self.runtime.settings.IDLE_TIMEOUT
        due = (now if self.listeners or self._tasks else self._last_heard) + limit
        self.runtime.connection_limits.expected[self] = due
        if due <= now:
            self.refused(Refusal(408, f"The socket was idle for {limit:g} seconds."))

    async def perform(self, pending: Pending) -> bytes | None:
        return await pending.run_cancellably(self._running, pending.id)

    def cancel(self, id: RequestId) -> None:
        if (task := self._running.pop(id, None)) is not None:
            task.cancel()

    def store_handshake(self, revision: Revision, capabilities: Mapping[str, Any]) -> None:
        self.revision, self.capabilities = revision, capabilities
        self._listener = self._listener or self.listen(lists=True, prompts=True)

    async def subscribe(self, uri: str) -> None:
        assert self._listener is not None
        await self._listener.subscribe(uri)

    async def unsubscribe(self, uri: str) -> None:
        assert self._listener is not None
        self._listener.unsubscribe(uri)

    async def set_log_level(self, level: str) -> None:
        self._log_level = level

    async def log_level(self) -> str:
        return self._log_level

    async def await_answer(self, id: str, question: bytes) -> Message:
        answer = self._questions[id] = asyncio.Future[Message]()
        self.outbox.put(question)
        try:
            return await answer
        finally:
            del self._questions[id]

    def answered(self, id: RequestId, response: Message) -> None:
        if (answer := self._questions.get(id)) is not None and not answer.done():
            answer.set_result(response)
