"""Find templates' children by what their listings say. Their content is not kept here."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson

from mcp_resources import threads
from mcp_resources.catalogue.children import Listing, Listings
from mcp_resources.catalogue.search.candidates import LANE
from mcp_resources.catalogue.views import View
from mcp_resources.knowledge import terms, visibility
from mcp_resources.knowledge.index import Text
from mcp_resources.lru import Lru


async def matching(
    wanted: Sequence[str], view: View, listings: Listings, cache: Lru[Any], limit: int
) -> list[tuple[str, Text]]:
    """The first children whose name, title and description have all of the terms."""
    found = []
    for entry, listing in listings:
        # A data source's documents are in the index, with their text.
        if entry.handler is None or entry.handler.type == visibility.DOCUMENT_TYPE:
            continue
        rows = cache.get(key := ("terms", listing.serial))
        if rows is None:
            rows = await threads.query(_invert, listing, lane=LANE)
            cache.put(key, rows, sum(200 + 8 * len(each) for each in rows.values()) + 700)
        rarest, *others = sorted((rows.get(term, ()) for term in wanted), key=len)
        for number in sorted(set(rarest).intersection(*others)):
            uri, descriptor = listing.rows[number]
            if view.owns(entry, uri):
                found.append((uri, _text(descriptor)))
                if len(found) == limit:
                    return found
    return found


def _text(descriptor: str) -> Text:
    child = orjson.loads(descriptor)
    about = (child["name"] if child.get("title") else "", child.get("description"))
    return Text(child.get("title") or child["name"], "\n".join(filter(None, about)), "")


def _invert(listing: Listing) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for number, (_, descriptor) in enumerate(listing.rows):
        text = _text(descriptor)
        for term in set(terms.of_text(f"{text.title} {text.about}")):
            rows[term].append(number)
    return rows
