"""Follow the change log from a serving process."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

from django.db import connection

from mcp_resources.db.changes import log, wake
from mcp_resources.db.changes.log import Position, Touched
from mcp_resources.db.vendors import consistent_reads

logger = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 0.25
FRESH_SECONDS = 0.9
"""If the last poll is older than this, as after a stall, requests wait for the next."""
TRUST_SECONDS = 29.0
"""How long what was read from the database may be served while it is out of reach."""
# How long a request waits for the database to answer a poll, and then for the changes to load.
POLL_WAIT_SECONDS = 2.0
LOAD_WAIT_SECONDS = 20.0


class Follower(Generic[T]):
    """Polls the log. ``load`` runs on a thread of its own and ``apply`` on the event loop.

    Both get what was touched, or None when everything must be taken as changed. ``tick`` runs
    before each poll, and ``deadline`` gives the time of day from which nothing may be served
    until it has run again.
    """

    def __init__(
        self,
        load: Callable[[Touched | None], T],
        apply: Callable[[Touched | None, T], Awaitable[None]],
        tick: Callable[[], Awaitable[None]],
        deadline: Callable[[], float],
    ) -> None:
        self.good_until = 0.0
        """Before this time, a request need not call ``catch_up``."""
        self.position: Position | None = None
        self._load = load
        self._apply = apply
        self._tick = tick
        self._deadline = deadline
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="mcp-follower")
        self._woken = asyncio.Event()
        self._next_round: asyncio.Future[bool] = self._loop.create_future()
        self._commits = 0
        # When the last good poll began, and how many commits this process had made by then.
        self._last_poll = (-math.inf, 0)
        self._loading = False
        # While the database is out of reach: how many commits there were at the last try.
        self._failed_at: int | None = None

    async def run(self) -> None:
        """Follow until cancelled."""
        wake.followers.add(self._committed)
        listener = asyncio.create_task(wake.listen(self._woken.set))
        try:
            while True:
                self._woken.clear()
                this_round, self._next_round = self._next_round, self._loop.create_future()
                this_round.set_result(await self._round())
                timer = self._loop.call_later(POLL_SECONDS, self._woken.set)
                await self._woken.wait()
                timer.cancel()
        finally:
            wake.followers.discard(self._committed)
            listener.cancel()
            await self._loop.run_in_executor(self._thread, lambda: connection.close())
            self._thread.shutdown(wait=False)

    async def catch_up(self) -> bool:
        """Wait for everything committed so far. False if nothing may be served."""
        if self._failed_at != (commits := self._commits) or time.time() >= self._deadline():
            self._woken.set()
            awaited = self._next_round
            await asyncio.wait([awaited], timeout=POLL_WAIT_SECONDS)
            if not awaited.done() and (self._loading or not self._may_serve_stale()):
                await asyncio.wait([awaited], timeout=LOAD_WAIT_SECONDS)
            if not awaited.done():
                self._failed_at = commits
            elif awaited.result():
                return True
        return self._may_serve_stale()

    def _may_serve_stale(self) -> bool:
        """Whether the snapshot may still be served while the database is unreachable."""
        polled_at, commits = self._last_poll
        is_recent = commits == self._commits and time.monotonic() < polled_at + TRUST_SECONDS
        return is_recent and time.time() < self._deadline()

    def _committed(self) -> None:
        self._commits += 1
        self.good_until = 0.0
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._woken.set)

    async def _round(self) -> bool:
        commits = self._commits
        try:
            await self._tick()
            # A tick may commit, and this poll will see that.
            commits, started = self._commits, time.monotonic()
            if polled := await self._loop.run_in_executor(self._thread, self._poll):
                position, touched, loaded = polled
                await self._apply(touched, loaded)
                self.position = position
            # The deadline may have passed during a slow poll, for which requests are waiting.
            if time.time() >= self._deadline():
                await self._tick()
        except Exception:
            if self._failed_at is None:
                logger.exception("The catalogue cannot be refreshed. Trying until it can.")
            self._failed_at = commits
            return False
        finally:
            self._loading = False
        if self._failed_at is not None:
            logger.warning("The catalogue is being refreshed again.")
        self._failed_at = None
        self._last_poll = (started, commits)
        # Set first and check after, since another thread may commit between the two.
        deadline = time.monotonic() + self._deadline() - time.time()
        self.good_until = min(started + FRESH_SECONDS, deadline)
        if commits != self._commits:
            self.good_until = 0.0
        return True

    def _poll(self) -> tuple[Position, Touched | None, T] | None:
        try:
            if log.head() == self.position:
                return None
            self._loading = True
            with consistent_reads():  # So that no entry is loaded half changed.
                position = log.head()
                touched = None if self.position is None else log.between(self.position, position)
                return position, touched, self._load(touched)
        except Exception:
            connection.close()
            # A restart breaks every pooled connection. Left to find them one by one, the pool
            # pauses longer after each, and requests time out though the database is back.
            if (pool := getattr(connection, "pool", None)) is not None:
                pool.check()
            raise
