"""Make scheduled versions live from a serving process."""

import asyncio
import logging
import math
import time

from django.db.models import Min

from mcp_resources.actions.entries import due_versions
from mcp_resources.core import threads
from mcp_resources.db.changes.log import Kind, Touched
from mcp_resources.models import Entry

logger = logging.getLogger(__name__)

# How long a poll of the change log waits for due versions. The first waits longer, so that a
# process that was down at their time never serves what they replace.
WAIT_SECONDS = 0.3
FIRST_WAIT_SECONDS = 1.5
RETRY_SECONDS = 1.0


class Timetable:
    """Knows when the next scheduled version is due, and so makes no query until then."""

    def __init__(self) -> None:
        self._due = -math.inf
        self._retry_at = 0.0
        self._job: asyncio.Task[None] | None = None

    def load(self, touched: Touched | None) -> None:
        """Look the next time up again if entries have changed. It runs on the follower's thread."""
        if touched is None or touched[Kind.ENTRY]:
            self._due = _next_time()

    async def advance(self) -> None:
        """Publish what is due. A slow database delays the caller only briefly."""
        is_idle = self._job is None or self._job.done()
        if is_idle and time.time() >= max(self._due, self._retry_at):
            patience = FIRST_WAIT_SECONDS if self._job is None else WAIT_SECONDS
            self._job = asyncio.create_task(self._publish())
            await asyncio.wait([self._job], timeout=patience)

    async def _publish(self) -> None:
        try:
            await threads.query(due_versions.publish_due, pool_name="timetable")
        except Exception as error:
            self._retry_at = time.time() + RETRY_SECONDS
            logger.warning("Scheduled versions were not published yet: %s", error)


def _next_time() -> float:
    first = Entry.objects.filter(is_scheduled=True).aggregate(first=Min("publish_at"))["first"]
    return first.timestamp() if first else math.inf
