"""Index what the catalogue itself stores, in the process that has just changed it."""

import time
from collections.abc import Collection, Iterable
from contextlib import closing

from django.db import transaction

from mcp_resources.db.batching import batches
from mcp_resources.handlers import registry
from mcp_resources.models import Entry
from mcp_resources.search import entry_indexing, queue

# A publish waits about this long for a bundle's files. The queue indexes the rest.
PUBLISH_SECONDS = 1
PAUSE_SECONDS = 0.2


def entries_changed(ids: Collection[int]) -> None:
    """Have these entries indexed once the transaction that changes them has committed."""
    entry_indexing.entries_changed(ids)
    changed = list(ids)
    transaction.on_commit(lambda: _begin(changed), robust=True)


def finish_stored() -> None:
    """Index every stored file that is still waiting, and wait for those that another worker has."""
    for entry_id in _holding_files(queue.KINDS[queue.CONTENT].due()):
        while queue.is_busy(queue.CONTENT, entry_id):
            if not list(queue.work(queue.CONTENT, entry_id)):
                time.sleep(PAUSE_SECONDS)


def _begin(ids: list[int]) -> None:
    end = time.monotonic() + PUBLISH_SECONDS
    for entry_id in _holding_files(ids):
        with closing(queue.work(queue.CONTENT, entry_id)) as uris:
            if any(time.monotonic() > end for _ in uris):
                return


def _holding_files(ids: Iterable[int]) -> list[int]:
    templates = Entry.objects.filter(kind=Entry.Kind.TEMPLATE, live__isnull=False)
    return [
        pk
        for batch in batches(ids)
        for pk, type in templates.filter(pk__in=batch).values_list("pk", "live__type")
        if (handler := registry.find(type)) and handler.static and handler.finite
    ]
