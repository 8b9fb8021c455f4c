"""A folder's direct children, found in the listings of the entries that have files in it."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import Any
from urllib.parse import unquote

from mcp_resources.catalogue.children import Listings, Rows
from mcp_resources.catalogue.listing import Row
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import View
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.skills import SKILL_FILE


class Directory:
    """The files that a caller may read whose URIs have this start. Do not await meanwhile."""

    def __init__(self, start: str, listings: Listings, view: View) -> None:
        if any(listing.gap for entry, listing in listings if view.sees(entry)):
            raise ReadError("The directory could not be listed. Try again.")
        self._start, self._listings, self._view = start, listings, view

    def exists(self) -> bool:
        """Whether there is any such file, since a folder of hidden files is hidden too."""
        return bool(self._listings) and any(self._files(self._start))

    def children(self, after: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """The place and the descriptor of each file and folder that follows a place."""
        for place, rows in groupby(self._files(max(after, self._start)), self._place):
            if place <= after:
                continue
            uri = place.removesuffix("/")
            name = unquote(uri.removeprefix(self._start))
            if uri != place:
                yield place, {"uri": uri, "name": name, "mimeType": "inode/directory"}
            else:
                # A SKILL.md keeps the name of its skill.
                own = next(rows).descriptor()
                yield place, own if name == SKILL_FILE else own | {"name": name}

    def _place(self, row: Row) -> str:
        """A child's URI. A folder's ends in a slash, so that it sorts where its files do."""
        name, slash, _rest = row.place.removeprefix(self._start).partition("/")
        return self._start + name + slash

    def _files(self, first: str) -> Iterator[Row]:
        fixed = (Row(each.key, each, each.descriptor) for each in self._view.fixed(self._start))
        listed = (_from(first, entry, listing.rows) for entry, listing in self._listings)
        merged = heapq.merge(fixed, *listed, key=lambda row: row.place)
        inside = takewhile(lambda row: row.place.startswith(self._start), merged)
        return (row for row in inside if self._view.owns(row.entry, row.place))


def _from(first: str, entry: LiveEntry, rows: Rows) -> Iterator[Row]:
    for index in range(bisect_left(rows, (first, "")), len(rows)):
        yield Row(rows[index][0], entry, rows[index][1])
