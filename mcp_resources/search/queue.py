"""The one queue of indexing work.

A source records what it has to do in its own tables, in the transaction that causes the work, so
a crash loses nothing. The queue asks each kind of source which ones are due, and runs each of
those as a task, under a lease. To index something new, add its kind to ``KINDS``.
"""

import asyncio
import logging
import threading
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol

from django.db import connections
from django.utils.module_loading import import_string

from mcp_resources.core import conf, threads
from mcp_resources.search import engine, entry_indexing, leases
from mcp_resources.search.datasources import document_indexing
from mcp_resources.search.hits import POOL_NAME
from mcp_resources.types.datasource import visibility

logger = logging.getLogger(__name__)

# A path and not an import, since importing the task binds it to its back end.
TASK = "mcp_resources.indexing.tasks.index_source"
ENTRIES, DATA_SOURCE = "entries", "datasource"
POLL_SECONDS = 3
# This gathers the files of one upload into one poll, and keeps a failing task from spinning.
PAUSE_SECONDS = 0.05


class SourceKind(Protocol):
    """A kind of source, such as data sources. A module with these two functions is one."""

    def due(self) -> Collection[int]:
        """The ids of the sources that have work waiting. It is polled, so it must be cheap."""

    def work(self, source_id: int) -> Iterator[object]:
        """Do a source's work, and yield each item once it is stored. It may be stopped there."""


KINDS: dict[str, SourceKind] = {
    ENTRIES: entry_indexing,
    DATA_SOURCE: document_indexing,
    "index": engine.upkeep,
}


def work(kind: str, source_id: int) -> Generator[object, None, None]:
    """Do a source's work here, and yield each item. Does nothing if another worker has it."""
    with leases.hold(kind, source_id) as held:
        if held:
            yield from KINDS[kind].work(source_id)


def is_busy(kind: str, source_id: int) -> bool:
    """Whether a source has work that is waiting or under way."""
    workers = leases.active(kind).filter(source_id=source_id).exclude(holder="")
    return source_id in KINDS[kind].due() or workers.exists()


def waiting() -> list[tuple[str, int]]:
    """The kind and id of each source that is due, and has neither a task nor a worker."""
    found: list[tuple[str, int]] = []
    for kind, sources in KINDS.items():
        if due := sources.due():
            taken = set(leases.active(kind).values_list("source_id", flat=True))
            found += [(kind, source_id) for source_id in due if source_id not in taken]
    return found


def enqueue_waiting() -> None:
    """Enqueue a task for each waiting source, on the back end that ``TASK_BACKEND`` names."""
    task = import_string(TASK).using(backend=conf.current().TASK_BACKEND)
    for kind, source_id in waiting():
        if leases.reserve(kind, source_id):
            try:
                task.enqueue(source_id, kind)
            except Exception:
                leases.cancel_reservation(kind, source_id)
                raise


class Scheduler:
    """Polls the queue every few seconds, and at once after a change that may have brought work.

    Every serving process has one. Django's default task back end runs a task where it is enqueued.
    Here that is a thread of its own and never a request, so a site needs no task queue.
    """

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
                if await threads.query(waiting) and await _enqueue_on_a_thread():
                    self._woken.set()  # A task may have ended its turn with work left.
                await threads.query(engine.warm, pool_name=POOL_NAME)
            except Exception as error:
                logger.warning("The indexing queue was not checked for work: %s", error)


async def _enqueue_on_a_thread() -> bool:
    """Returns whether every task was enqueued."""
    outcome: Future[bool] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            enqueue_waiting()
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
