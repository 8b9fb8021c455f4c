"""A client for the length of one HTTP request. What must outlast it goes through the relay."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any

from mcp_resources.protocol.errors import INVALID_REQUEST, RpcError
from mcp_resources.protocol.jsonrpc import Message, RequestId
from mcp_resources.protocol.revisions import Revision
from mcp_resources.server.clients import sessions
from mcp_resources.server.clients.base import DEFAULT_LOG_LEVEL, Client
from mcp_resources.server.clients.session_relay import Kind
from mcp_resources.server.outcomes import Pending


class Exchange(Client):
    """One request and its response."""

    session: str | None = None
    new_session: bytes | None = None
    _log_level: str | None = None

    def join(self, header: bytes) -> None:
        """Adopt the revision and capabilities of the session that the request names."""
        joined = sessions.unsign(header, self.auth.principal.user_id, self.slug)
        self.session, self.revision, self.capabilities = joined

    async def stream(self, opened: Callable[[], Awaitable[None]]) -> None:
        """Be the session's stream of notifications until it ends. ``opened`` starts the reply."""
        relay, listener = self.runtime.relay, self.listen(lists=True, prompts=True)
        try:
            session = self._require_session()
            with relay.followed.using(session):
                await relay.stream(session, listener)
                await opened()
                await listener.ended.wait()
        finally:
            relay.remove_stream(self.session or "", listener)

    async def perform(self, pending: Pending) -> bytes | None:
        if self.session is None or pending.id is None:
            return await pending.work
        relay = self.runtime.relay
        with relay.followed.using(self.session):
            return await pending.run_cancellably(relay.requests, (self.session, pending.id))

    def cancel(self, id: RequestId) -> Coroutine[Any, Any, None] | None:
        if self.session is None or self.runtime.relay.cancel(self.session, id):
            return None
        self.throttle()
        return self.runtime.relay.put(self.session, Kind.CANCELLATION, id, id)

    def store_handshake(self, revision: Revision, capabilities: Mapping[str, Any]) -> None:
        user_id = self.auth.principal.user_id
        self.new_session = sessions.sign(revision, capabilities, user_id, self.slug)

    async def subscribe(self, uri: str) -> None:
        session, relay = self._require_session(), self.runtime.relay
        if session in relay.streams:
            await relay.streams[session][0].subscribe(uri)
        else:
            # This process has no stream for the session. A temporary listener checks the
            # URI, so that a refusal can go in this reply.
            probe = self.listen(lists=False, meta={"probe": True})
            try:
                await probe.subscribe(uri)
            finally:
                probe.close()
        await relay.put(session, Kind.SUBSCRIPTION, uri, uri)

    async def unsubscribe(self, uri: str) -> None:
        await self.runtime.relay.put(self._require_session(), Kind.SUBSCRIPTION, uri, None)

    async def set_log_level(self, level: str) -> None:
        await self.runtime.relay.put(self._require_session(), Kind.LOG_LEVEL, "", level)

    async def log_level(self) -> str:
        if self._log_level is None:
            level = self.session and await self.runtime.relay.log_level(self.session)
            self._log_level = level or DEFAULT_LOG_LEVEL
        return self._log_level

    async def await_answer(self, id: str, question: bytes) -> Message:
        if not self.can_push:
            message = "This request asks for input, which needs a stream: accept text/event-stream."
            raise RpcError(INVALID_REQUEST, message)
        key, questions = (self._require_session(), id), self.runtime.relay.questions
        answer = questions[key] = asyncio.Future[Message]()
        self.outbox.put(question)
        try:
            return await answer
        finally:
            del questions[key]

    def answered(self, id: RequestId, response: Message) -> Coroutine[Any, Any, None] | None:
        if self.session is None or self.runtime.relay.answer(self.session, response):
            return None
        self.throttle()
        return self.runtime.relay.put(self.session, Kind.ANSWER, id, response)

    def _require_session(self) -> str:
        if self.session is None:
            message = "This request needs the Mcp-Session-Id header that initialize returned."
            raise RpcError(INVALID_REQUEST, message, status=400)
        return self.session
