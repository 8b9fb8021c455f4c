"""Search templates' children by the names and descriptions in their listings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import merge
from itertools import chain, islice
from typing import Any

import orjson

from mcp_resources.catalogue.children import Listing, Listings
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import threads
from mcp_resources.core.caches import Budget
from mcp_resources.db.full_text import PassageRow
from mcp_resources.search import analysis, index
from mcp_resources.search.candidates import POOL_NAME

# A listing's rows by term, by title's term after a space, and by ``index.name_code`` of each name.
Inverted = dict[str | int, list[int]]
# Gives matching rows as (rank, number), from the lowest rank up.
Order = Callable[[Inverted], Iterator[tuple[int, int]]]
_NAMED = 0


def having_all(query: str, wanted: Sequence[str], rows: Inverted) -> Iterator[tuple[int, int]]:
    """Those that the query names, then those with its terms in the title, then anywhere."""
    tiers: list[Sequence[str | int]] = [[index.name_code(query)], [f" {t}" for t in wanted], wanted]
    seen: set[int] = set()
    for rank, keys in enumerate(tiers, _NAMED):
        rarest, *others = sorted((rows.get(key, ()) for key in keys), key=len)
        numbers = set(rarest).intersection(*others) - seen
        seen |= numbers
        yield from ((rank, number) for number in sorted(numbers))


def having_most(wanted: Sequence[str], rows: Inverted) -> Iterator[tuple[int, int]]:
    """Those with the most of these terms first, when none has them all."""
    votes = Counter(chain.from_iterable(rows.get(term, ()) for term in wanted))
    return ((len(wanted) + 1 - count, number) for number, count in votes.most_common())


async def matching(
    order: Order, view: View, listings: Listings, budget: Budget, limit: int
) -> list[tuple[str, PassageRow, bool]]:
    """The best children in view, each with whether the query is its very name or title."""

    def best(entry: LiveEntry, listing: Listing, rows: Inverted) -> Iterator[tuple[int, str, str]]:
        for rank, number in order(rows):
            uri, descriptor = listing.rows[number]
            if view.owns(entry, uri):
                yield rank, uri, descriptor

    cache, found = budget.cache(Inverted), []
    for entry, listing in listings:
        # A data source's documents are in the index, with their text.
        if entry.handler is None or entry.handler.data_source_role == "documents":
            continue
        rows = cache.get(listing.serial)
        if rows is None:
            rows = await threads.query(_invert, listing, pool_name=POOL_NAME)
            cache.put(
                listing.serial, rows, sum(200 + 8 * len(each) for each in rows.values()) + 700
            )
        found.append(best(entry, listing, rows))
    return [
        (uri, _text(orjson.loads(descriptor)), rank == _NAMED)
        for rank, uri, descriptor in islice(merge(*found), limit)
    ]


def _text(child: dict[str, Any]) -> PassageRow:
    about = (child["name"] if child.get("title") else "", child.get("description"))
    return PassageRow(child.get("title") or child["name"], "\n".join(filter(None, about)), "")


def _invert(listing: Listing) -> Inverted:
    rows: Inverted = defaultdict(list)
    for number, (_, descriptor) in enumerate(listing.rows):
        text = _text(child := orjson.loads(descriptor))
        title = analysis.of_text(text.title)
        keys: set[str | int] = {*title, *analysis.of_text(text.about), *(f" {t}" for t in title)}
        keys.update(map(index.name_code, {text.title, *index.names(child["name"])}))
        for key in keys:
            rows[key].append(number)
    return rows
