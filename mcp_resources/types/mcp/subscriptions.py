"""Keep one stream open to an upstream, for the URIs that our own clients subscribe to."""

import asyncio
import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from contextvars import Context

from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.context import ReadContext
from mcp_resources.types.connections import Endpoint
from mcp_resources.types.mcp.sessions import Rejected, Session, member

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.25
LAST_RETRY_SECONDS = 10
# How long a subscriber waits for the upstream to agree. The attempt goes on without it.
PATIENCE_SECONDS = 5


class Subscriptions:
    """Keeps a stream open to an upstream while anyone subscribes, and reconnects it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._wanted: dict[str, set[ReadContext]] = {}
        self._uris: dict[ReadContext, str] = {}
        self._followed: set[str] = set()
        self._missed: set[str] = set()
        self._changed = asyncio.Event()
        self._settled = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._streams: list[asyncio.Task[None]] = []

    async def add(self, uri: str, ctx: ReadContext) -> None:
        """Call ``ctx.updated`` for each change of an upstream URI."""
        self._wanted.setdefault(uri, set()).add(ctx)
        self._uris[ctx] = uri
        if uri in self._followed:
            return
        self._changed.set()
        if self._task is None:
            self._task = asyncio.create_task(self._run(), context=Context())
        try:
            async with asyncio.timeout(min(PATIENCE_SECONDS, ctx.remaining / 2)):
                await self._settled.wait()
        except TimeoutError:
            self._missed.add(uri)
        except asyncio.CancelledError:
            self.remove(ctx)
            raise

    def remove(self, ctx: ReadContext) -> None:
        """Remove a subscriber."""
        uri = self._uris.pop(ctx)
        self._wanted[uri].remove(ctx)
        if not self._wanted[uri]:
            del self._wanted[uri]
            self._followed.discard(uri)
            self._missed.discard(uri)
            self._changed.set()

    async def _run(self) -> None:
        delay = FIRST_RETRY_SECONDS
        while self._wanted:
            started = time.monotonic()
            try:
                await self._follow()
            except Exception as error:
                logger.warning('Subscriptions to "%s" are down: %r', self._endpoint.name, error)
                self._followed, self._missed = set(), set(self._wanted)
                self._take_waiters().set()
                steady = time.monotonic() - started > LAST_RETRY_SECONDS
                delay = FIRST_RETRY_SECONDS if steady else delay
                await asyncio.sleep(delay)
                delay = min(2 * delay, LAST_RETRY_SECONDS)
        self._task = None

    async def _follow(self) -> None:
        """Stay subscribed to the wanted URIs until none is left. Raises if the stream ends."""
        async with asyncio.timeout(conf.current().READ_TIMEOUT):
            session = await Session.open(self._endpoint, {})
        sent: set[str] = set()
        try:
            while self._wanted:
                self._changed.clear()
                uris, settled = set(self._wanted), self._take_waiters()
                try:
                    features = member(session.features, "resources", dict)
                    if uris != sent and features.get("subscribe"):
                        async with asyncio.timeout(conf.current().READ_TIMEOUT):
                            await self._move(session, sent, uris)
                finally:
                    settled.set()
                sent, self._followed = uris, uris & self._wanted.keys()
                # Updates may have been missed while the stream was down.
                self._tell(self._missed & uris)
                self._missed -= uris
                await self._until(self._changed)
        finally:
            while self._streams:
                self._streams.pop().cancel()
            session.close()

    async def _move(self, session: Session, old: set[str], new: set[str]) -> None:
        if session.revision.stateless or not self._streams:
            # A listen request is fixed, so a new one opens before the old one closes.
            ready = asyncio.Event()
            self._streams.append(asyncio.create_task(self._listen(session, new, ready)))
            await self._until(ready)
            while len(self._streams) > 1:
                self._streams.pop(0).cancel()
        if not session.revision.stateless:
            for uri in old ^ new:
                with suppress(Rejected):
                    method = "resources/subscribe" if uri in new else "resources/unsubscribe"
                    await session.call(method, {"uri": uri})

    async def _listen(self, session: Session, uris: set[str], ready: asyncio.Event) -> None:
        request = None
        if session.revision.stateless:
            wanted = {"notifications": {"resourceSubscriptions": sorted(uris)}}
            request = session.request("subscriptions/listen", wanted)
        async with session.stream(request) as messages:
            if request is None:
                ready.set()
            async for message in messages:
                if "method" not in message:
                    return
                ready.set()
                if message["method"] == "notifications/resources/updated":
                    self._tell([member(member(message, "params", dict), "uri", str)])
                await session.serve(message)

    async def _until(self, event: asyncio.Event) -> None:
        """Wait for an event, or raise if a stream ends first."""
        waiting = asyncio.create_task(event.wait())
        try:
            await asyncio.wait([waiting, *self._streams], return_when=asyncio.FIRST_COMPLETED)
        finally:
            waiting.cancel()
        for stream in self._streams:
            if stream.done():
                raise stream.exception() or ReadError("The upstream server ended its stream.")

    def _take_waiters(self) -> asyncio.Event:
        settled, self._settled = self._settled, asyncio.Event()
        return settled

    def _tell(self, uris: Iterable[str]) -> None:
        for ctx in [ctx for uri in uris for ctx in self._wanted.get(uri, ())]:
            ctx.updated()
