"""Search templates' children by the names and descriptions in their listings."""

from collections.abc import Sequence
from typing import Any

import orjson

from mcp_resources.catalogue.children import Rows
from mcp_resources.catalogue.reading import OVERHEAD
from mcp_resources.core import threads
from mcp_resources.search import engine
from mcp_resources.search.hits import POOL_NAME, Hit, Searcher

SOURCE = "listing"


class _Items(Sequence[engine.Item]):
    """A listing's rows as items, made when they are asked for."""

    def __init__(self, entry_id: int, rows: Rows) -> None:
        self._entry_id, self._rows = entry_id, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, number: Any) -> Any:
        uri, descriptor = self._rows[number]
        child = orjson.loads(descriptor)
        return engine.Item(
            source=SOURCE,
            key=f"{self._entry_id} {uri}",
            title=child.get("title") or child["name"],
            name=child["name"],
            about=child.get("description", ""),
            data={"entry": self._entry_id, "uri": uri},
        )


async def unstored(searcher: Searcher) -> list[engine.Unstored]:
    """The caller's listings, each as an index in memory."""
    cache, found = searcher.reader.budget.cache(engine.Unstored), []
    for entry, listing in searcher.listings:
        # A data source's documents are in the index, with their text.
        is_indexed = entry.handler is None or entry.handler.data_source_role == "documents"
        if is_indexed or not searcher.covers(entry):
            continue
        index = cache.get(listing.serial)
        if index is None:
            items = _Items(entry.id, listing.rows)
            index = await threads.query(engine.Unstored, items, pool_name=POOL_NAME)
            cache.put(listing.serial, index, index.size + OVERHEAD)
        found.append(index)
    return found


def hit(searcher: Searcher, match: engine.Match) -> Hit | None:
    """A listed child's hit, unless another entry has won its URI."""
    view, uri = searcher.view(), match.data["uri"]
    entry = view.snapshot.entries.get(match.data["entry"])
    return Hit.of(uri, match.title, match.excerpt) if entry and view.owns(entry, uri) else None
