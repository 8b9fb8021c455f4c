"""Enqueue a task for each data source that has work waiting. Every serving process does this.

Django's default task back end runs a task where it is enqueued. Here that is a thread of its own
and never a request, so a site with no queue has nothing to start.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.db import connections
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from mcp_resources.core import conf, threads
from mcp_resources.models import DataSource, Document
from mcp_resources.search.datasources import folder_sync, leases, worker

logger = logging.getLogger(__name__)

TASK = "mcp_resources.indexing.tasks.index_source"
POLL_SECONDS = 3
# Gathers the files of one upload into one look, and keeps a task that fails from spinning.
PAUSE_SECONDS = 0.05
# A task that has not begun after this long is taken for lost.
LOST = timedelta(minutes=5)


class Scheduler:
    """Looks for work every few seconds, and at once when it is woken."""

    def __init__(self) -> None:
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """Look now. Call it on the event loop."""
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
                if await threads.query(_with_work().exists):
                    await self._enqueue_apart()
            except Exception as error:
                logger.warning("Data sources were not checked for work: %s", error)

    async def _enqueue_apart(self) -> None:
        loop, finished = asyncio.get_running_loop(), asyncio.Event()

        def run() -> None:
            try:
                enqueue_waiting()
            except Exception:
                logger.exception("Indexing could not be enqueued.")
            else:
                finish(self.wake)
            finally:
                connections.close_all()
                finish(finished.set)

        def finish(callback: Callable[[], None]) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(callback)

        # A daemon, so that shutting down never waits for a document. Another worker resumes it.
        threading.Thread(target=run, name="mcp-indexing", daemon=True).start()
        await finished.wait()


def enqueue_waiting() -> None:
    """Enqueue a task for each data source that has work and no task yet."""
    # Importing it binds the task to its back end, which a site without data sources can skip.
    task = import_string(TASK).using(backend=conf.current().TASK_BACKEND)
    for source_id in list(_with_work().values_list("pk", flat=True)):
        source = DataSource.objects.filter(pk=source_id)
        if source.filter(_idle()).update(enqueued_at=timezone.now()):
            try:
                task.enqueue(source_id)
            except Exception:
                source.update(enqueued_at=None)
                raise


def _idle() -> Q:
    return leases.unleased() & (Q(enqueued_at=None) | Q(enqueued_at__lt=timezone.now() - LOST))


def _with_work() -> QuerySet[DataSource]:
    waiting = Document.objects.filter(source=OuterRef("pk"), state__in=worker.WAITING)
    return DataSource.objects.filter(_idle(), Exists(waiting) | folder_sync.due())
