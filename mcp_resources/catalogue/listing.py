"""Walk the resources and templates in a view, in the order that clients page through."""

import asyncio
import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from mcp_resources.catalogue import keyed_children
from mcp_resources.catalogue.children import Gap, Listing, Listings, log_failure
from mcp_resources.catalogue.keyed_children import is_keyed
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import Reader
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import conf
from mcp_resources.handlers.context import Call
from mcp_resources.protocol.fields import OUR_META_KEY
from mcp_resources.protocol.templates import sample

# A row's ``place`` is its section, and then its address or its template and key. Fixed resources
# come before children, so that a large folder cannot push them off the first page. Some clients
# read no other.
_TEMPLATES, _MOUNTED, _FIXED, _HELD, _KEYED = "01234"
TEMPLATES = _TEMPLATES + _MOUNTED
RESOURCES = _FIXED + _HELD + _KEYED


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


def held_templates(view: View, sections: str, tag: str | None = None) -> list[LiveEntry]:
    """The templates whose whole listings a page of these sections needs."""
    return [
        entry
        for entry in view.listers()
        if not is_keyed(entry)
        and (_HELD in sections or (entry.handler and entry.handler.mounts))
        and (not tag or tag in entry.tags)
    ]


@dataclass(slots=True)
class Page:
    """Gathers the rows that follow a position: ``fill``, and then ``fill_by_key`` if need be.

    A position names a place and never a count, so what is added or removed elsewhere cannot
    shift it. It also names the newest entry at the start of the walk. One that is published
    later at a child's URI is listed in the child's place, so it is neither missed nor repeated.
    """

    sections: str
    size: int
    tag: str | None = None
    rows: list[Row] = field(default_factory=list)
    """Up to one more than ``size``, which shows that another page follows."""
    gaps: dict[str, Gap] = field(default_factory=dict)
    """The templates of which the list lacks children."""
    keyed: list[LiveEntry] = field(default_factory=list)
    """The templates that are left for ``fill_by_key``."""
    _after: str = ""
    _horizon: int = 0

    def fill(self, view: View, listings: Listings, position: str) -> None:
        """Add the entries, and the children in these listings."""
        horizon, _, self._after = position.partition(" ")
        known = horizon.isdecimal() and len(horizon) < 20
        self._horizon = int(horizon) if known else view.newest()
        # Access may have changed while the listings were awaited.
        now = ((view.snapshot.entries.get(entry.id), listing) for entry, listing in listings)
        listings = [(entry, listing) for entry, listing in now if entry and view.sees(entry)]
        self.gaps = {entry.key: listing.gap for entry, listing in listings if listing.gap}
        self.rows = list(islice(filter(self._wants, self._walk(view, listings)), self.size + 1))
        if _KEYED in self.sections and len(self.rows) <= self.size:
            reached = self._within(_KEYED).partition("\x00")[0]
            self.keyed = [
                entry
                for entry in view.listers()
                if is_keyed(entry)
                and entry.key >= reached
                and not self._is_new(entry)
                and (not self.tag or self.tag in entry.tags)
            ]

    async def fill_by_key(self, reader: Reader, view: Callable[[], View], call: Call) -> None:
        """Add the children of the templates in ``keyed``, until the page is full."""
        for entry in self.keyed:
            if len(self.rows) > self.size:
                return
            try:
                async with asyncio.timeout(conf.current().LIST_TIMEOUT):
                    await self._fetch(reader, view, call, entry)
            except Exception as error:
                log_failure(entry, error)
                if view().sees(view().snapshot.entries.get(entry.id)):
                    self.gaps[entry.key] = Gap.FAILED

    def position(self, count: int) -> str:
        """Where the walk goes on after this many rows."""
        return f"{self._horizon} {self.rows[count - 1].place}"

    def meta(self) -> dict[str, Any]:
        """The ``_meta`` that names the templates with gaps. It is empty for a whole list."""
        return {OUR_META_KEY: {"incomplete": sorted(self.gaps)}} if self.gaps else {}

    def _wants(self, row: Row) -> bool:
        return not self.tag or self.tag in row.entry.tags

    def _has(self, view: View, uri: str) -> bool:
        """Whether this list has the resource at a URI, so that it needs no copy of it."""
        resource = view.find(uri) if uri else None
        return resource is not None and (not self.tag or self.tag in resource.entry.tags)

    def _is_new(self, entry: LiveEntry) -> bool:
        return entry.first_version_id > self._horizon

    def _within(self, section: str) -> str:
        return self._after[1:] if self._after.startswith(section) else ""

    def _walk(self, view: View, listings: Listings) -> Iterator[Row]:
        for section in (each for each in self.sections if each >= self._after[:1]):
            after = self._within(section)
            if section in (_TEMPLATES, _FIXED):
                for entry in view.templates(after) if section == _TEMPLATES else view.fixed(after):
                    if not (self._is_new(entry) and _lister_over(view, entry)):
                        yield Row(section + entry.key, entry, entry.descriptor)
            elif section != _KEYED:
                walk = _mounted if section == _MOUNTED else self._held
                walks = [walk(view, entry, listing, after) for entry, listing in listings]
                yield from heapq.merge(*walks, key=itemgetter(0))

    def _held(self, view: View, entry: LiveEntry, listing: Listing, after: str) -> Iterator[Row]:
        rows = listing.rows
        for index in range(bisect_right(rows, after, key=itemgetter(0)), len(rows)):
            uri, descriptor = rows[index]
            if row := self._child(view, entry, _HELD + uri, uri, descriptor):
                yield row

    async def _fetch(
        self, reader: Reader, view: Callable[[], View], call: Call, entry: LiveEntry
    ) -> None:
        prefix = f"{_KEYED}{entry.key}\x00"
        after = self._after[len(prefix) :] if self._after.startswith(prefix) else None
        room = self.size + 1 - len(self.rows)
        async with aclosing(keyed_children.batches(reader, entry, call, after, room)) as batches:
            async for batch in batches:
                await reader.turns.wait()
                current = view()
                for key, uri, descriptor, original in batch:
                    row = self._child(current, entry, prefix + key, uri, descriptor)
                    if row and self._wants(row) and not self._has(current, original):
                        self.rows.append(row)
                        if len(self.rows) > self.size:
                            return

    def _child(self, view: View, entry: LiveEntry, place: str, uri: str, json: str) -> Row | None:
        """The row for a URI that a template listed, if this is its place."""
        resource = view.find(uri)
        if resource is None:
            return None
        owner = resource.entry
        if owner.id == entry.id:
            return Row(place, owner, json)
        if self._is_new(owner):
            if (lister := _lister_over(view, owner)) and lister.id == entry.id:
                return Row(place, owner, owner.descriptor)
            # Held listings are merged by URI, so there a child keeps its place with a new owner.
            if owner.template and (is_keyed(owner) or is_keyed(entry)):
                self.gaps[entry.key] = Gap.MOVED
        return None


def _lister_over(view: View, entry: LiveEntry) -> LiveEntry | None:
    """The template in view that would list a fixed entry's URI if that entry were not there."""
    match = None if entry.template else view.snapshot.addresses.match(entry.key)
    listed = match is not None and match.entry.id in view.snapshot.listers
    return match.entry if match and listed and view.sees(match.entry) else None


def _mounted(view: View, entry: LiveEntry, listing: Listing, after: str) -> Iterator[Row]:
    rows, taken = listing.templates, view.snapshot.addresses.templates
    for template, descriptor in rows[bisect_right(rows, after, key=itemgetter(0)) :]:
        if template not in taken and view.owns(entry, sample(template)):
            yield Row(_MOUNTED + template, entry, descriptor)
