"""Limits on what clients keep open: how many connections, and for how long doing nothing."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

from mcp_resources.core.conf import Settings
from mcp_resources.protocol.errors import Refusal

K = TypeVar("K")


class Timed(Protocol):
    """A client whose next message or body has a deadline."""

    def overdue(self) -> None:
        """The deadline has passed."""


class UseCounter(Counter[K]):
    """Counts the current uses of each key, and holds only the keys that are in use."""

    @contextmanager
    def using(self, key: K) -> Iterator[None]:
        """Count one use for the length of the block."""
        self[key] += 1
        try:
            yield
        finally:
            self[key] -= 1
            if not self[key]:
                del self[key]


class ConnectionLimits:
    """The sockets, streams and waiting requests of one process."""

    def __init__(self, settings: Settings) -> None:
        self._limit = settings.MAX_CONNECTIONS
        self._interval = min(settings.BODY_TIMEOUT, settings.IDLE_TIMEOUT) / 10
        self.open = UseCounter[object]()
        """The number of open connections of each caller."""
        self.expected: dict[Timed, float] = {}
        """The clients whose next message or body is due, and their deadlines. One periodic
        check covers them all, because a timer for each would slow every request."""

    def check(self, caller: object) -> None:
        """Refuse a caller who has as many connections as one may."""
        if self.open[caller] >= self._limit:
            message = f"A caller can hold at most {self._limit:,} connections to one process."
            raise Refusal(429, message, {"retryAfter": 1})

    async def run(self) -> None:
        """Call ``overdue`` on each client that has passed its deadline, until cancelled."""
        while True:
            await asyncio.sleep(self._interval)
            now = time.monotonic()
            for client in [client for client, due in self.expected.items() if due <= now]:
                client.overdue()
