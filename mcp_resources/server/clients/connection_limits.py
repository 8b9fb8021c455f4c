"""Limits on what clients keep open: how many connections, and for how long doing nothing."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mcp_resources.core.conf import Settings
from mcp_resources.protocol.errors import Refusal

if TYPE_CHECKING:
    from mcp_resources.server.clients.base import Client


class ConnectionLimits:
    """The sockets, streams and waiting requests of one process."""

    def __init__(self, settings: Settings) -> None:
        self._limit = settings.MAX_CONNECTIONS
        self._interval = min(settings.BODY_TIMEOUT, settings.IDLE_TIMEOUT) / 10
        self._counts: Counter[object] = Counter()
        self.expected: dict[Client, float] = {}
        """The clients whose next message or body is due, and by when. One sweep serves them all,
        where a timer each would cost every request."""

    def check(self, caller: object) -> None:
        """Refuse a caller who has as many connections as one may."""
        if self._counts[caller] >= self._limit:
            message = f"A caller can hold at most {self._limit:,} connections to one process."
            raise Refusal(429, message, {"retryAfter": 1})

    @contextmanager
    def counting(self, caller: object) -> Iterator[None]:
        """Count a connection while it lasts."""
        self._counts[caller] += 1
        try:
            yield
        finally:
            self._counts[caller] -= 1
            if not self._counts[caller]:
                del self._counts[caller]

    async def run(self) -> None:
        """Tell each client that is late, until cancelled."""
        while True:
            await asyncio.sleep(self._interval)
            now = time.monotonic()
            for client in [client for client, due in self.expected.items() if due <= now]:
                client.overdue()
