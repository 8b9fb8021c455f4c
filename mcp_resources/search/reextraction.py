"""Uploads in the indexing queue: read again those that another release or encoding has read.

All of them together are one source, with the id 0. Data sources and folders look after their own.
"""

from collections.abc import Iterator

from django.db.models import QuerySet

from mcp_resources.core import conf
from mcp_resources.db.batching import batches
from mcp_resources.extraction import extractor
from mcp_resources.models import SearchItem, Unindexed
from mcp_resources.search import entry_indexing

BATCH = 20

# The settings under which nothing was outdated. A look reads every entry's item, and only a
# restart can change its answer, so it is not repeated.
_settled: conf.Settings | None = None


def due() -> list[int]:
    """The one source, if an upload's text in the index is outdated."""
    global _settled
    settings = conf.current()
    if _settled is settings:
        return []
    # An entry that is still noted may come into the index with the text that a migration kept.
    is_pending = Unindexed.objects.exists()
    if _outdated().exists():
        return [0]
    _settled = None if is_pending else settings
    return []


def work(source_id: int) -> Iterator[int]:
    """Index the outdated uploads from their files, and yield the id of each entry."""
    for ids in batches([int(key) for key in _outdated().values_list("key", flat=True)], BATCH):
        Unindexed.objects.bulk_create(Unindexed(entry_id=pk) for pk in ids)
        entry_indexing.catch_up(ids, reuse_texts=False)
        yield from ids


def _outdated() -> QuerySet[SearchItem]:
    files = SearchItem.objects.filter(source=entry_indexing.SOURCE, data__has_key="extracted_with")
    return files.exclude(data__extracted_with=extractor.stamp())
