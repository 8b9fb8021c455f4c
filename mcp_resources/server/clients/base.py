"""The base class of every connected client, and one request from it."""

import asyncio
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Mapping
from functools import cached_property
from typing import Any

import orjson

from mcp_resources.auth.credential_cache import AuthState
from mcp_resources.catalogue.encoding import json_text
from mcp_resources.catalogue.visibility import View
from mcp_resources.handlers.context import Call
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import Refusal, RpcError
from mcp_resources.protocol.jsonrpc import Message, RequestId
from mcp_resources.protocol.revisions import LOG_LEVEL_KEY, LOG_LEVELS, Revision
from mcp_resources.server.clients.outbox import Outbox
from mcp_resources.server.outcomes import Pending
from mcp_resources.server.runtime import Runtime
from mcp_resources.server.subscriptions.listeners import Listener

Result = bytes | dict[str, Any]
"""What a method returns: the members of its result already encoded, or the result itself."""

Later = Coroutine[Any, Any, Result]

DEFAULT_LOG_LEVEL = "info"


class Client(ABC):
    """One socket, one pair of standard streams, or one HTTP request."""

    # What the handshake settled. A stateless request carries its own.
    revision: Revision | None = None
    capabilities: Mapping[str, Any] = {}

    secure = False
    """Whether the connection is over TLS."""
    can_push = True
    """Whether anything but the reply can reach this client."""
    unavailable_error: RpcError | None = None
    """Why requests cannot be served just now."""
    close_reason: RpcError | None = None
    """Why the server is closing this client."""
    listeners: frozenset[Listener] = frozenset()
    _task: "asyncio.Task[Any] | None" = None

    def __init__(
        self,
        runtime: Runtime,
        auth: AuthState,
        slug: str | None,
        headers: Mapping[bytes, bytes],
        address: str | None,
    ) -> None:
        self.runtime = runtime
        self.auth = auth
        self.slug = slug
        self.headers = headers
        self.address = address
        self.caller: object = auth.principal.user_id or (address,)
        """Whom the limits count against. Anonymous callers count by address."""

    @abstractmethod
    async def write(self, data: bytes) -> None:
        """Send one message. Raises ``OSError`` if the client has gone."""

    def check_envelope(self, method: str, params: Message, version: str) -> None:  # noqa: B027
        """Refuse a stateless request that disagrees with what its transport says of it."""

    def check_arguments(self, schema: Message, arguments: Message) -> None:  # noqa: B027
        """Refuse a tool's arguments that disagree with what the transport says of them."""

    def is_stateless(self) -> bool:
        """Whether the transport requires each request to carry its own revision."""
        return False

    @abstractmethod
    def store_handshake(self, revision: Revision, capabilities: Mapping[str, Any]) -> None:
        """Remember what ``initialize`` settled."""

    @abstractmethod
    async def subscribe(self, uri: str) -> None:
        """Add a handshake client's subscription."""

    @abstractmethod
    async def unsubscribe(self, uri: str) -> None:
        """Remove a handshake client's subscription."""

    @abstractmethod
    async def set_log_level(self, level: str) -> None:
        """Remember the least severe level that a handshake client wants."""

    @abstractmethod
    async def log_level(self) -> str:
        """The level from ``set_log_level``."""

    @abstractmethod
    async def await_answer(self, id: str, question: bytes) -> Message:
        """Send a request to a handshake client, and return its response."""

    @abstractmethod
    def answered(self, id: RequestId, response: Message) -> Coroutine[Any, Any, None] | None:
        """Take a client's response to one of our requests."""

    @abstractmethod
    def cancel(self, id: RequestId) -> Coroutine[Any, Any, None] | None:
        """Take a client's ``notifications/cancelled``."""

    @abstractmethod
    async def perform(self, pending: Pending) -> bytes | None:
        """Await a reply in such a way that ``cancel`` can stop it. None if it did."""

    @cached_property
    def outbox(self) -> Outbox:
        """Notifications and questions on their way to the client."""
        stalled = Refusal(408, "The client stopped reading its messages.")
        return Outbox(self.write, self.runtime.settings.MAX_UNSENT, lambda: self.refused(stalled))

    def view(self) -> View:
        """What the client sees now. Raises ``RpcError`` if it may not see its collection."""
        return self.runtime.view(self.auth.principal, self.slug)

    def listen(
        self, *, lists: bool, prompts: bool = False, meta: Mapping[str, Any] | None = None
    ) -> Listener:
        """A new listener, which sends ``meta`` with each of its notifications."""
        return Listener(self, self.runtime.subscriptions, lists, prompts, meta or {})

    def throttle(self) -> None:
        """Count something other than a request against the caller's rate."""
        self.runtime.rates.throttle(self.caller, time.monotonic())

    async def refresh(self) -> None:
        """Wait until the snapshot and the credential can be trusted. Raises ``RpcError``."""
        now = time.monotonic()
        if now >= self.runtime.follower.good_until or now >= self.auth.good_until:
            if self.auth.refusal is not None:
                raise Refusal(self.auth.refusal.status, self.auth.refusal.message)
            await self.runtime.authenticate(self.auth.credential, self.address)

    async def ask(self, method: str, params: Mapping[str, Any]) -> Message:
        """Ask a handshake client, and return its response."""
        id = "ask-" + secrets.token_hex(8)
        return await self.await_answer(id, jsonrpc.request(id, method, params))

    async def hold(self, work: Coroutine[Any, Any, Any]) -> None:
        """Run the work until it ends, or until ``refused`` ends it and sets ``close_reason``."""
        task = self._task = asyncio.current_task()
        self.auth.holders.add(self)
        if self.auth.refusal is not None:
            self.refused(self.auth.refusal)
        try:
            with self.runtime.connection_limits.open.using(self.caller):
                await work
        except asyncio.CancelledError:
            if self.close_reason is None or task is None or task.uncancel():
                raise
        finally:
            self._task = None
            self.auth.holders.discard(self)
            for listener in self.listeners:
                listener.close()

    def refused(self, refusal: RpcError) -> None:
        """Close this client, for the reason given."""
        if self.close_reason is None and self._task is not None:
            self.close_reason = refusal
            self._task.cancel()

    @abstractmethod
    def overdue(self) -> None:
        """The time that ``ConnectionLimits.expected`` gave this client has passed."""

    def principal_changed(self) -> None:
        """Notify the client of the resources that it has gained or lost access to."""
        for listener in self.listeners:
            listener.view_changed()


class Request(Call):
    """One JSON-RPC request, in the revision that it was made in."""

    done = False
    _progress = float("-inf")

    def __init__(
        self,
        client: Client,
        id: RequestId,
        method: str,
        params: Message,
        meta: Message,
        revision: Revision,
        capabilities: Mapping[str, Any],
    ) -> None:
        self.client = client
        self.runtime = client.runtime
        self.principal = client.auth.principal
        self.headers = client.headers
        self.id = id
        self.method = method
        self.params = params
        self.meta = meta
        self.revision = revision
        self.capabilities = capabilities

    def view(self) -> View:
        """What the caller sees now. Call it again after each ``await``: access can change."""
        return self.runtime.view(self.client.auth.principal, self.client.slug)

    def progress(self, progress: float, total: float | None, message: str | None) -> None:
        token = jsonrpc.request_id(self.meta, "progressToken")
        # Progress must rise, and a handler starts again after each question.
        if token is None or progress <= self._progress:
            return
        self._progress = progress
        params: Message = {"progressToken": token, "progress": progress}
        if total is not None:
            params["total"] = total
        if message is not None and self.revision.name >= "2025-03-26":
            params["message"] = str(message)
        self._push(jsonrpc.notification("notifications/progress", params))

    def log(self, level: str, data: Any) -> None:
        params = {"level": level, "data": orjson.Fragment(json_text(data))}
        notification = jsonrpc.notification("notifications/message", params)

        async def if_wanted() -> bytes | None:
            stateless = self.revision.stateless
            least = self.meta.get(LOG_LEVEL_KEY) if stateless else await self.client.log_level()
            wanted = least is not None and LOG_LEVELS.index(level) >= LOG_LEVELS.index(least)
            return notification if wanted else None

        self._push(if_wanted)

    def _push(self, message: Any) -> None:
        def put() -> None:
            if not self.done:
                # A handler can report faster than a client reads, so the excess is dropped.
                self.client.outbox.put_if_room(message)

        if self.client.can_push:
            self.runtime.tasks.call_on_loop(put)
