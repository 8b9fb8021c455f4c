"""This process's copy of the index, which follows the change log."""

import threading
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from django.db.models import BinaryField, Case, Value, When

from mcp_resources.db.batching import batches
from mcp_resources.db.changes import Kind, log
from mcp_resources.models import SearchItem, SearchPassage
from mcp_resources.search.engine import segments
from mcp_resources.search.engine.segments import Part, Row


class Replica(NamedTuple):
    """The index as it was at one position in the log. It is replaced, and never changed."""

    position: log.Position | None = None
    model: str = ""
    parts: tuple[Part, ...] = ()
    analyses: frozenset[str] = frozenset()
    """The names of the analyzers that made its terms."""


_replica = Replica()
_updating = threading.Lock()


def current(model: str) -> Replica:
    """The index with every change that has committed. The first call loads all of it.

    It has the vectors of the model with this digest.
    """
    global _replica
    with _updating:
        # The log is read before the rows, so a change in between is only applied once more.
        old, head = _replica, log.head()
        if (old.position, old.model) == (head, model):
            return old
        touched = log.between(old.position, head) if old.position and old.model == model else None
        if touched is None:
            _replica = old = Replica()  # Free the old copy before the new one is loaded.
            ids = set(SearchItem.objects.values_list("pk", flat=True))
        elif not (ids := touched[Kind.SEARCH]):
            _replica = old._replace(position=head)
            return _replica
        parts = _updated(old.parts, ids, model)
        _replica = Replica(head, model, parts, frozenset(_analyses()))
        return _replica


def is_loaded() -> bool:
    """Whether this process has a copy."""
    return _replica.position is not None


def _analyses() -> Iterator[str]:
    """Each distinct value, by one step in its index. DISTINCT would read all of the index."""
    names = SearchItem.objects.order_by("analysis").values_list("analysis", flat=True)
    name = names.first()
    while name is not None:
        yield name
        name = names.filter(analysis__gt=name).first()


def _updated(parts: Iterable[Part], ids: set[int], model: str) -> tuple[Part, ...]:
    """Load these items into a new segment, and with them those of small or mostly dead ones."""
    kept, count = [], len(ids)
    for segment, alive in sorted(_without(parts, ids), key=lambda part: part.alive.sum()):
        living = int(alive.sum())
        # As in a binary counter, a passage is loaded again only a few times in all.
        if living * 2 < len(segment) or (living <= count and living * 2 < segments.PASSAGES):
            ids = ids.union(segment.item_ids[alive].tolist())
            count += living
        else:
            kept.append(Part(segment, alive))
    # An item may span segments, so what was taken from one must go from the others too.
    return (*_without(kept, ids), *segments.build(_rows(ids, model)))


def _without(parts: Iterable[Part], ids: Collection[int]) -> list[Part]:
    gone = np.fromiter(ids, np.int64, len(ids))
    return [Part(segment, alive & ~np.isin(segment.item_ids, gone)) for segment, alive in parts]


def _rows(ids: Iterable[int], model: str) -> Iterator[Row]:
    vectors = Case(
        When(embedded_by=model, then="vectors"), default=Value(b""), output_field=BinaryField()
    )
    for batch in batches(sorted(ids)):
        rows = SearchPassage.objects.filter(item__in=batch)
        # Sorted here, since the database would sort the postings along with the ids.
        yield from map(
            Row._make, sorted(rows.values_list("item_id", "pk", "term_count", "postings", vectors))
        )
