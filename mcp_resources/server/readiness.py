"""Whether a process can serve a new caller."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from django.db import connection

from mcp_resources.core import threads
from mcp_resources.db.changes.follower import Follower

_WAIT_SECONDS = 1


class Readiness:
    """Checks the snapshot, and that a connection is free for verifying credentials."""

    def __init__(self, follower: Follower[Any]) -> None:
        self._follower = follower
        self._probe: asyncio.Task[bool] | None = None
        self._probed_at = 0.0

    async def obstacle(self) -> str | None:
        """What the process is waiting for, or None if it is ready."""
        is_current = time.monotonic() < self._follower.good_until
        with suppress(TimeoutError):
            is_current = is_current or await asyncio.wait_for(
                self._follower.catch_up(), _WAIT_SECONDS
            )
        if not is_current:
            return "waiting for the database"
        # The follower keeps a connection of its own, so its success says nothing about the pool.
        # If it fails too, the database is down, and the snapshot is served for a while.
        if not await self._can_connect() and time.monotonic() < self._follower.good_until:
            return "waiting for a database connection"
        return None

    async def _can_connect(self) -> bool:
        # Anyone may ask, so one probe at a time answers all who ask within a second.
        now = time.monotonic()
        if self._probe is None or (self._probe.done() and now > self._probed_at + _WAIT_SECONDS):
            self._probe, self._probed_at = asyncio.create_task(_probe()), now
        await asyncio.wait([probe := self._probe], timeout=_WAIT_SECONDS)
        return probe.done() and probe.result()


async def _probe() -> bool:
    try:
        await threads.query(lambda: connection.ensure_connection(), pool_name="auth")
    except threads.DATABASE_ERRORS:
        return False
    return True
