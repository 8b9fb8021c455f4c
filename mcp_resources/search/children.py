"""Search templates' children by the names and descriptions in their listings."""

from collections.abc import Sequence
from typing import Any

import orjson

from mcp_resources.catalogue.children import Listing, Rows
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import OVERHEAD
from mcp_resources.core import threads
from mcp_resources.search import engine
from mcp_resources.search.contents import items
from mcp_resources.search.hits import POOL_NAME, Searcher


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
            source=items.source(self._entry_id),
            key=f"listed {uri}",
            title=child.get("title") or child["name"],
            name=child["name"],
            about=child.get("description", ""),
            data={"uri": uri},
        )


async def unstored(
    searcher: Searcher, entry: LiveEntry, listing: Listing, revision: int | None
) -> engine.Unstored:
    """A listing as an index in memory. With a ``revision``, without what the real index has."""

    def build() -> engine.Unstored:
        known = {} if revision is None else engine.stamps(items.source(entry.id))
        rows = [row for row in listing.rows if row[0] not in known] if known else listing.rows
        return engine.Unstored(_Items(entry.id, rows))

    cache, key = searcher.children.reader.budget.cache(engine.Unstored), (listing.serial, revision)
    if (index := cache.get(key)) is None:
        index = await threads.query(build, pool_name=POOL_NAME)
        cache.put(key, index, index.size + OVERHEAD)
    return index


def is_listed(match: engine.Match) -> bool:
    """Whether a match is in a listing, and not in the real index."""
    return "uri" in match.data
