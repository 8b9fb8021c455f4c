"""Poll the indexing queue, and enqueue its tasks. Every serving process does this.

Django's default task back end runs a task where it is enqueued. Here that is a thread of its own
and never a request, so a site with no task queue has nothing to start.
"""

import asyncio
import logging
import threading
from concurrent.futures import Future
from contextlib import suppress

from django.db import connections

from mcp_resources.core import threads
from mcp_resources.search import queue
from mcp_resources.types.datasource import visibility

logger = logging.getLogger(__name__)

POLL_SECONDS = 3
# This gathers the files of one upload into one poll, and keeps a failing task from spinning.
PAUSE_SECONDS = 0.05


class Scheduler:
    """Polls every few seconds, and at once after a change that may have brought work."""

    def __init__(self) -> None:
        self._woken = asyncio.Event()

    def back_ends_changed(self, types: set[str] | None) -> None:
        """Hear that the content of these types has changed, or of any. Call it on the loop."""
        if types is None or types.intersection(visibility.TYPES):
            self._woken.set()

    async def run(self) -> None:
        """Run until cancelled."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._woken.wait()
            await asyncio.sleep(PAUSE_SECONDS)
            self._woken.clear()
            try:
                if await threads.query(queue.waiting) and await _enqueue_on_a_thread():
                    self._woken.set()  # A task may have ended its turn with work left.
            except Exception as error:
                logger.warning("The indexing queue was not checked for work: %s", error)


async def _enqueue_on_a_thread() -> bool:
    """Returns whether every task was enqueued."""
    outcome: Future[bool] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            queue.enqueue_waiting()
        except Exception:
            logger.exception("Indexing could not be enqueued.")
            outcome.set_result(False)
        else:
            outcome.set_result(True)
        finally:
            connections.close_all()

    # A daemon, so that shutting down never waits for a document. Another worker resumes it.
    threading.Thread(target=run, name="mcp-indexing", daemon=True).start()
    return await asyncio.wrap_future(outcome)
