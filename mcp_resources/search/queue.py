"""The one queue of indexing work.

A source records what it has to do in its own tables, in the transaction that causes the work, so
a crash loses nothing. The queue asks each kind of source which ones are due, and runs each of
those as a task, under a lease. To index something new, add its kind to ``KINDS``.
"""

from collections.abc import Collection, Generator, Iterable, Iterator
from typing import Protocol

from django.utils.module_loading import import_string

from mcp_resources.core import conf
from mcp_resources.search import engine, entry_indexing, leases, reextraction
from mcp_resources.search.contents import sweeps, updates
from mcp_resources.search.datasources import document_indexing

# A path and not an import, since importing the task binds it to its back end.
TASK = "mcp_resources.indexing.tasks.index_source"
ENTRIES, DATA_SOURCE, CONTENT, UPDATES = "entries", "datasource", "content", "updates"


class SourceKind(Protocol):
    """A kind of source, such as data sources. A module with these two functions is one."""

    def due(self) -> Collection[int]:
        """The ids of the sources that have work waiting. It is polled, so it must be cheap."""

    def work(self, source_id: int) -> Iterator[object]:
        """Do a source's work, and yield each item once it is stored. It may be stopped there."""


KINDS: dict[str, SourceKind] = {
    ENTRIES: entry_indexing,
    UPDATES: updates,
    CONTENT: sweeps,
    DATA_SOURCE: document_indexing,
    "extraction": reextraction,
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


def waiting(kinds: Iterable[str] = KINDS) -> list[tuple[str, int]]:
    """The kind and id of each source that is due, and has neither a task nor a worker."""
    found: list[tuple[str, int]] = []
    for kind in kinds:
        if due := KINDS[kind].due():
            taken = set(leases.active(kind).values_list("source_id", flat=True))
            found += [(kind, source_id) for source_id in due if source_id not in taken]
    return found


def enqueue_waiting(kinds: Iterable[str] = KINDS) -> None:
    """Enqueue a task for each waiting source, on the back end that ``TASK_BACKEND`` names."""
    task = import_string(TASK).using(backend=conf.current().TASK_BACKEND)
    for kind, source_id in waiting(kinds):
        if leases.reserve(kind, source_id):
            try:
                task.enqueue(source_id, kind)
            except Exception:
                leases.cancel_reservation(kind, source_id)
                raise
