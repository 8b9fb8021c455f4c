"""Walk the resources and templates in a view, in the order that clients page through."""

import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from mcp_resources.catalogue.children import Listing, Listings
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import View
from mcp_resources.protocol.fields import OUR_META_KEY
from mcp_resources.protocol.templates import sample

# A row's ``place`` is its sort key: its section, then its address. Fixed resources come before
# children, so that a large folder cannot push them off the first page. Some clients read no other.
_ENTRIES, _CHILDREN = "0", "1"


class Row(NamedTuple):
    """One item of a list."""

    place: str
    entry: LiveEntry
    json: str

    def descriptor(self) -> dict[str, Any]:
        """The item as the newest revision shows it, with our metadata."""
        descriptor: dict[str, Any] = orjson.loads(self.json)
        entry, meta = self.entry, descriptor.setdefault("_meta", {})
        ours = meta.setdefault(OUR_META_KEY, {})
        ours.update(tags=sorted(entry.tags), version=entry.label)
        if entry.pinned:
            ours["versions"] = [entry.label, *(pinned.label for pinned in entry.pinned)]
        return descriptor


def resources(view: View, listings: Listings, after: str = "") -> Iterator[Row]:
    """The resources in view that follow a place: fixed ones, then templates' children."""
    snapshot = view.snapshot
    entries = _entries(view, snapshot.resource_keys, snapshot.addresses.exact, after)
    return _sections(entries, partial(_children, view), listings, after)


def templates(view: View, listings: Listings, after: str = "") -> Iterator[Row]:
    """The templates in view that follow a place: the entries, then those of mounts."""
    snapshot = view.snapshot
    entries = _entries(view, snapshot.template_keys, snapshot.addresses.templates, after)
    return _sections(entries, partial(_mounted, view), listings, after)


def _sections(
    entries: Iterator[Row],
    walk: Callable[[LiveEntry, Listing, str], Iterator[Row]],
    listings: Listings,
    after: str,
) -> Iterator[Row]:
    if not after.startswith(_CHILDREN):
        yield from entries
        after = ""
    walks = [walk(entry, listing, after[1:]) for entry, listing in listings]
    yield from heapq.merge(*walks, key=itemgetter(0))


def _entries(
    view: View, keys: list[str], entries: Mapping[str, LiveEntry], after: str
) -> Iterator[Row]:
    for index in range(bisect_right(keys, after[1:]), len(keys)):
        entry = entries[keys[index]]
        if view.sees(entry):
            yield Row(_ENTRIES + entry.key, entry, entry.descriptor)


def _children(view: View, entry: LiveEntry, listing: Listing, after: str) -> Iterator[Row]:
    rows = listing.rows
    for index in range(bisect_right(rows, after, key=itemgetter(0)), len(rows)):
        uri, descriptor = rows[index]
        if view.owns(entry, uri):
            yield Row(_CHILDREN + uri, entry, descriptor)


def _mounted(view: View, entry: LiveEntry, listing: Listing, after: str) -> Iterator[Row]:
    rows, taken = listing.templates, view.snapshot.addresses.templates
    for template, descriptor in rows[bisect_right(rows, after, key=itemgetter(0)) :]:
        if template not in taken and view.owns(entry, sample(template)):
            yield Row(_CHILDREN + template, entry, descriptor)
