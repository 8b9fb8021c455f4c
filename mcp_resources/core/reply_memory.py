"""Keep the large replies that a process holds at once within ``MAX_REPLY_BYTES``.

A read reserves its memory as soon as it knows its size. If there is no room, it drops what it has,
waits, and starts again. So a waiting read holds no content, thread or database connection, and its
time limit does not run.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from mcp_resources.core.conf import KIB

T = TypeVar("T")

SMALL_BYTES = 256 * KIB
"""Content up to this size is not counted, and never waits."""

_replying: ContextVar["Reply | None"] = ContextVar("replying", default=None)
_reading: ContextVar["Reply | None"] = ContextVar("reading", default=None)


class NoRoom(Exception):
    """Stops a read until there is memory for content of this size."""

    def __init__(self, size: int) -> None:
        self.size = size


@dataclass(slots=True, eq=False)
class Reply:
    """One reply's part of the memory. ``settled`` is that of its finished reads, as in a batch."""

    memory: "ReplyMemory"
    caller: object
    held: int = 0
    settled: int = 0
    is_sent: bool = False


class ReplyMemory:
    """What each reply holds, and the reads that wait. One caller may hold half."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._total = 0
        self._by_caller = Counter[object]()
        self._oldest_first: dict[Reply, None] = {}
        self._waiting: dict[object, dict[asyncio.Future[None], tuple[Reply, int]]] = {}
        # Handlers reserve from their threads. All else happens on the event loop.
        self._lock = threading.Lock()

    @contextmanager
    def replying(self, caller: object) -> Iterator[None]:
        """Count the reads in this block until it ends. Send the reply inside it."""
        reply = Reply(self, caller)
        token = _replying.set(reply)
        try:
            yield
        finally:
            _replying.reset(token)
            reply.is_sent = True
            self.shrink(reply, 0)

    def grow(self, reply: Reply, size: int) -> bool:
        """Reserve memory for content of this size, if there is room."""
        # Encoding adds a third or so, and the server copies a reply to send it.
        cost = 3 * size
        with self._lock:
            more = reply.settled + cost - reply.held
            if more <= 0 or reply.is_sent:
                return True
            if not self._has_room(reply, more):
                return False
            self._add(reply, more)
            return True

    def shrink(self, reply: Reply, held: int) -> None:
        """Give back what a reply holds beyond this, and let waiting reads go on."""
        with self._lock:
            if reply.held <= held:
                return
            self._add(reply, held - reply.held)
        self._wake()

    async def wait(self, reply: Reply, size: int) -> None:
        """Reserve memory for content of this size, once there is room."""
        if self.grow(reply, size):
            return
        turn = asyncio.Future[None]()
        queue = self._waiting.setdefault(reply.caller, {})
        queue[turn] = reply, size
        try:
            await turn
        finally:
            del queue[turn]
            if not queue:
                del self._waiting[reply.caller]

    def _wake(self) -> None:
        for caller, queue in list(self._waiting.items()):
            for turn, (reply, size) in queue.items():
                if not turn.done() and self.grow(reply, size):
                    turn.set_result(None)
                    # Callers take turns, however many reads each has sent.
                    self._waiting[caller] = self._waiting.pop(caller)

    def _has_room(self, reply: Reply, more: int) -> bool:
        # The oldest reply may always grow, so no size is refused and two batches cannot deadlock.
        if self._total + more > self._limit:
            return next(iter(self._oldest_first), reply) is reply
        if self._by_caller[reply.caller] + more > self._limit // 2:
            own = (each for each in self._oldest_first if each.caller == reply.caller)
            return next(own, reply) is reply
        return True

    def _add(self, reply: Reply, amount: int) -> None:
        reply.held += amount
        self._total += amount
        self._by_caller[reply.caller] += amount
        self._oldest_first[reply] = None
        if not reply.held:
            del self._oldest_first[reply]
        if not self._by_caller[reply.caller]:
            del self._by_caller[reply.caller]


def reserve(size: int) -> None:
    """Reserve memory for the content that is being read for a client, or raise ``NoRoom``."""
    if size > SMALL_BYTES and (reply := _reading.get()) and not reply.memory.grow(reply, size):
        raise NoRoom(size)


def is_counted() -> bool:
    """Whether the reply that is being made holds memory."""
    return (reply := _replying.get()) is not None and reply.held > 0


async def with_room(read: Callable[[], Awaitable[T]]) -> T:
    """Await a read that calls ``reserve``. If it finds no room, repeat it once there is some."""
    if (reply := _replying.get()) is None:
        return await read()
    token = _reading.set(reply)
    try:
        while True:
            try:
                result = await read()
            except NoRoom as error:
                size = error.size
            else:
                reply.settled = reply.held
                return result
            # Outside the except block, whose traceback would keep the content alive.
            reply.memory.shrink(reply, reply.settled)
            await reply.memory.wait(reply, size)
    finally:
        _reading.reset(token)
        reply.memory.shrink(reply, reply.settled)
