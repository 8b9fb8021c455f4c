"""Write items to the database, and read them back. Each write is announced in the change log."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import orjson
from django.db.models import Count, QuerySet

from mcp_resources.core import front_matter
from mcp_resources.db import bulk_writes, changes
from mcp_resources.db.batching import batches
from mcp_resources.models import SearchItem, SearchPassage
from mcp_resources.search.engine import postings
from mcp_resources.search.engine.items import Item
from mcp_resources.search.engine.postings import Prepared

_AS_GIVEN = ("source", "key", "stamp", "title", "name", "about", "markup")
_ITEM_COLUMNS = ("identity", *_AS_GIVEN, "data", "labels", "original", "size", "analysis")
_PASSAGE_COLUMNS = (
    *("item_id", "offset", "headings", "text"),
    *("term_count", "postings", "embedded_by", "vectors"),
)


def put(items: Iterable[Item | Prepared]) -> None:
    """Add these items, or replace them. A passage that has not changed keeps its embedding."""
    by_identity = {_identity(p.item.source, p.item.key): p for p in postings.prepare(items)}
    if not by_identity:
        return
    with changes.recording() as touched:
        # In order, so that two writers cannot deadlock.
        for batch in batches(sorted(by_identity)):
            ids = _write({identity: by_identity[identity] for identity in batch})
            touched[changes.Kind.SEARCH].update(ids)


def remove(source: str, keys: Iterable[str] | None = None) -> None:
    """Remove these items of a source, or with no ``keys`` all of them."""
    with changes.recording() as touched:
        for rows in _select(source, keys):
            locked = rows.select_for_update().order_by("identity")
            for ids in batches(locked.values_list("pk", flat=True)):
                SearchPassage.objects.filter(item__in=ids).only("pk").delete()
                SearchItem.objects.filter(pk__in=ids).only("pk").delete()
                touched[changes.Kind.SEARCH].update(ids)


def stamps(source: str) -> dict[str, str]:
    """The stamp of each of a source's items, by key."""
    return dict(SearchItem.objects.filter(source=source).values_list("key", "stamp"))


def stored(source: str, keys: Iterable[str]) -> dict[str, Item]:
    """Those of these items that are in the index, as they were put, by key."""
    return {item.key: item for rows in _select(source, keys) for item in load(rows)}


def counts() -> dict[str, int]:
    """How many items each source has."""
    return dict(SearchItem.objects.values_list("source").annotate(Count("pk")))


def load(rows: QuerySet[SearchItem]) -> list[Item]:
    """These items, with their texts."""
    found = list(rows.values("pk", "original", "data", "labels", *_AS_GIVEN))
    pieces = defaultdict(list)
    plain = SearchPassage.objects.filter(item__in=[row["pk"] for row in found if not row["markup"]])
    for item_id, text in plain.order_by("offset").values_list("item_id", "text"):
        pieces[item_id].append(text)
    items: list[dict[str, Any]] = [dict(row) for row in found]
    return [Item(text=row.pop("original") + "".join(pieces[row.pop("pk")]), **row) for row in items]


def _identity(source: str, key: str) -> str:
    return hashlib.sha256(f"{source}\0{key}".encode()).hexdigest()


def _select(source: str, keys: Iterable[str] | None) -> Iterator[QuerySet[SearchItem]]:
    if keys is None:
        yield SearchItem.objects.filter(source=source)
    for batch in batches(sorted(_identity(source, key) for key in keys or ())):
        yield SearchItem.objects.filter(identity__in=batch)


def _write(items: dict[str, Prepared]) -> list[int]:
    embedded = SearchPassage.objects.filter(item__identity__in=items).exclude(embedded_by="")
    columns = ("item__title", "item__about", "headings", "text", "embedded_by", "vectors")
    embeddings = {row[:4]: row[4:] for row in embedded.values_list(*columns)}
    # This locks the rows, so that of two writers the second replaces the first one's passages.
    values = [_item_values(identity, each) for identity, each in items.items()]
    ids = bulk_writes.upsert(SearchItem, _ITEM_COLUMNS, values)
    SearchPassage.objects.filter(item__in=ids.values()).only("pk").delete()
    rows = [
        (
            *(ids[identity], *passage, term_count, packed),
            *embeddings.get((item.title, item.about, passage.headings, passage.text), ("", b"")),
        )
        for identity, (item, _, each) in items.items()
        for passage, term_count, packed in each
    ]
    bulk_writes.insert(SearchPassage, _PASSAGE_COLUMNS, rows)
    return list(ids.values())


def _item_values(identity: str, prepared: Prepared) -> list[Any]:
    item = prepared.item
    return [
        identity,
        *(getattr(item, field) for field in _AS_GIVEN),
        orjson.dumps(dict(item.data)).decode(),
        orjson.dumps(sorted(item.labels)).decode(),
        item.text if item.markup else front_matter.block(item.text),
        len(item.text),
        prepared.analysis,
    ]
