"""Look for new commits on an interval, in every serving process. A lease picks one of them."""

import asyncio
import logging
import threading

from django.db import connections

from mcp_resources.core import conf, threads
from mcp_resources.models import SyncState

logger = logging.getLogger(__name__)

CHECK_SECONDS = 5
THREADS = 4


async def run() -> None:
    """Run until cancelled."""
    workers: list[threading.Thread] = []
    while True:
        await asyncio.sleep(min(CHECK_SECONDS, conf.current().GIT_POLL_SECONDS))
        workers = [worker for worker in workers if worker.is_alive()]
        try:
            due = await threads.query(_due) if len(workers) < THREADS else []
        except Exception as error:
            logger.warning("No repository was looked at: %s", error)
            continue
        for _entry in due[: THREADS - len(workers)]:
            # A daemon, so that shutting down never waits for a remote. Its lease then expires.
            workers.append(threading.Thread(target=_sync, args=[due], name="mcp-sync", daemon=True))
            workers[-1].start()


def _due() -> list[int]:
    # A site that follows no repository never imports the actions.
    if not SyncState.objects.exists():
        return []
    from mcp_resources.actions.syncing import looks

    return looks.due()


def _sync(due: list[int]) -> None:
    from mcp_resources.actions.syncing import looks

    for pk in due:
        try:
            looks.sync_if_due(pk)
        except Exception:
            logger.exception("The entry %d was not synced.", pk)
        finally:
            connections.close_all()
