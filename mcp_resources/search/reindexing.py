"""Bring the whole index up to date now, in this process."""

import time
from collections.abc import Iterator

from mcp_resources.models import Unindexed
from mcp_resources.search import engine, entry_indexing, leases, queue
from mcp_resources.search.contents import sweeps

PAUSE_SECONDS = 0.2


def reindex() -> Iterator[object]:
    """Do all of the queue's work, and yield each item. It waits for what other workers hold."""
    # The queue leaves these to the process that noted them, which may have died.
    entry_indexing.catch_up(sorted(set(Unindexed.objects.values_list("entry_id", flat=True))))
    engine.load_model()
    sweeps.request_sweep()
    while (due := _due()) or _is_being_worked_on():
        is_idle = True
        for kind, source_id in due:
            for item in queue.work(kind, source_id):
                is_idle = False
                yield item
        if is_idle:
            time.sleep(PAUSE_SECONDS)


def _due() -> list[tuple[str, int]]:
    return [(kind, each) for kind, sources in queue.KINDS.items() for each in sources.due()]


def _is_being_worked_on() -> bool:
    return any(leases.active(kind).exclude(holder="").exists() for kind in queue.KINDS)
