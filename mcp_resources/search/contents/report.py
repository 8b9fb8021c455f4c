"""The state of each entry's content in the index, for an operator."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from mcp_resources.core import conf
from mcp_resources.db.batching import batches
from mcp_resources.handlers import registry
from mcp_resources.models import ContentIndex, ContentNote, Entry
from mcp_resources.search import engine
from mcp_resources.search.contents import items, scope

FAILURES_SHOWN = 20


class ContentState(NamedTuple):
    """One entry. ``failures`` are the first of the ``failed`` URIs, each with its cause."""

    entry: Entry
    is_copied: bool
    is_per_tenant: bool = False
    """Whether it asks to be indexed, and ``HANDLER_CONTEXT`` forbids that."""
    is_busy: bool = False
    items: int = 0
    waiting: int = 0
    failed: int = 0
    failures: tuple[tuple[str, str], ...] = ()
    error: str = ""
    swept_at: datetime | None = None
    due_at: datetime | None = None


def content_states(entries: QuerySet[Entry]) -> list[ContentState]:
    """Those of these entries whose back end is in the index, or whose children could be."""
    live, counts = scope.live_versions(), engine.counts()
    indexes = ContentIndex.objects.annotate(
        waiting=Count("notes", filter=Q(notes__error="")),
        failed=Count("notes", filter=Q(notes__error__gt="")),
    ).in_bulk()
    states = []
    for entry in _candidates(entries, list(live)):
        handler = entry.live and registry.serving(entry.live.type, entry.address)
        if entry.pk not in live:
            if entry.live and handler and handler.enumerates and scope.has_back_end(handler):
                is_refused = (
                    handler.is_indexed(entry.live.indexed) and conf.current().HANDLER_CONTEXT
                )
                states.append(ContentState(entry, False, bool(is_refused)))
        elif (index := indexes.get(entry.pk)) is None:
            states.append(ContentState(entry, True, is_busy=True))
        else:
            failures = ContentNote.objects.filter(index=index, error__gt="").order_by("uri")
            shown = failures.values_list("uri", "error")[: FAILURES_SHOWN if index.failed else 0]
            states.append(
                ContentState(
                    entry,
                    is_copied=True,
                    is_busy=bool(index.waiting) or index.version_id != live[entry.pk],
                    items=counts.get(items.source(entry.pk), 0),
                    waiting=index.waiting,
                    failed=index.failed,
                    failures=tuple(shown),
                    error=index.error,
                    swept_at=index.swept_at,
                    due_at=index.due_at,
                )
            )
    return sorted(states, key=lambda each: (not (each.error or each.failed), each.entry.address))


def _candidates(entries: QuerySet[Entry], copied: list[int]) -> Iterator[Entry]:
    published = entries.filter(status=Entry.Status.PUBLISHED).select_related("live")
    published = published.only("kind", "address", "live__type", "live__indexed")
    yield from published.filter(kind=Entry.Kind.TEMPLATE)
    for ids in batches(copied):
        yield from published.filter(kind=Entry.Kind.RESOURCE, pk__in=ids)
