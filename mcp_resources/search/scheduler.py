"""Have each serving process look for work in the queue."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from contextlib import suppress

from django.db import connections

from mcp_resources.core import threads
from mcp_resources.db.changes import Kind, Touched
from mcp_resources.search import engine, queue
from mcp_resources.search.hits import POOL_NAME

logger = logging.getLogger(__name__)

POLL_SECONDS = 3
# This gathers the files of one upload into one poll, and keeps a failing task from spinning.
PAUSE_SECONDS = 0.05


class Scheduler:
    """Polls the queue every few seconds, and at once after a change that may have brought work.

    Every serving process has one. Django's default task back end runs a task where it is enqueued.
    Here that is a thread of its own and never a request, so a site needs no task queue.
    """

    def __init__(self) -> None:
        self._updates, self._rest = asyncio.Event(), asyncio.Event()

    def changed(self, touched: Touched | None) -> None:
        """Hear what a change touched, or that anything may have changed. Call it on the loop."""
        if touched is None or touched[Kind.URI]:
            self._updates.set()
        if touched is None or touched[Kind.BACK_END] or touched[Kind.ENTRY]:
            self._rest.set()

    async def run(self) -> None:
        """Run until cancelled."""
        # Two loops, so that a saved row never waits for a folder of PDFs.
        rest = [kind for kind in queue.KINDS if kind != queue.UPDATES]
        await asyncio.gather(_poll([queue.UPDATES], self._updates), _poll(rest, self._rest))


async def _poll(kinds: list[str], woken: asyncio.Event) -> None:
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await woken.wait()
        await asyncio.sleep(PAUSE_SECONDS)
        woken.clear()
        try:
            if await threads.query(queue.waiting, kinds) and await _enqueue_on_a_thread(kinds):
                woken.set()  # A task may have ended its turn with work left.
            if queue.UPDATES not in kinds:
                await threads.query(engine.warm, pool_name=POOL_NAME)
        except Exception as error:
            logger.warning("The indexing queue was not checked for work: %s", error)


async def _enqueue_on_a_thread(kinds: list[str]) -> bool:
    """Returns whether every task was enqueued."""
    outcome: Future[bool] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            queue.enqueue_waiting(kinds)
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
