"""Addresses by who may see them, so that a list costs what its caller sees."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, product
from operator import attrgetter

from mcp_resources.catalogue.loading import LiveCollection, LiveEntry
from mcp_resources.core.access import AUTHENTICATED, GROUPS, PUBLIC, Principal

# A visibility or a group's primary key, with a tag or with None for any.
_Label = tuple[str | int, str | None]


@dataclass(slots=True)
class _Bucket:
    keys: list[str] = field(default_factory=list)
    newest: int = field(default=0, compare=False)

    def after(self, key: str) -> Iterator[str]:
        return map(self.keys.__getitem__, range(bisect_right(self.keys, key), len(self.keys)))


class AccessIndex:
    """Published entries in the order of their addresses, by group, tag and scopes.

    It only narrows the search. ``View.sees`` still decides what a caller is shown.
    """

    def __init__(self, entries: Iterable[LiveEntry] = ()) -> None:
        self._buckets: dict[_Label, dict[frozenset[str], _Bucket]] = {}
        for entry in sorted(entries, key=attrgetter("key")):
            self.add(entry)

    def add(self, entry: LiveEntry) -> None:
        """Index an entry, unless it is retired."""
        for label in _labels(entry):
            by_scopes = self._buckets.setdefault(label, {})
            bucket = by_scopes.get(entry.access.scopes)
            if bucket is None:
                bucket = by_scopes[entry.access.scopes] = _Bucket()
            insort(bucket.keys, entry.key)
            bucket.newest = max(bucket.newest, entry.first_version_id)

    def remove(self, entry: LiveEntry) -> None:
        """Undo ``add``."""
        for label in _labels(entry):
            by_scopes = self._buckets[label]
            keys = by_scopes[entry.access.scopes].keys
            del keys[bisect_left(keys, entry.key)]
            if not keys:
                del by_scopes[entry.access.scopes]
            if not by_scopes:
                del self._buckets[label]

    def addresses(
        self, principal: Principal, collection: LiveCollection | None, after: str = ""
    ) -> Iterator[str]:
        """The addresses after this one that are open to a caller, in order."""
        runs = [bucket.after(after) for bucket in self._open_to(principal, collection)]
        return (key for key, _ in groupby(heapq.merge(*runs)))

    def newest(self, principal: Principal, collection: LiveCollection | None) -> int:
        """The highest ``first_version_id`` among the entries that are or were open to a caller."""
        return max((bucket.newest for bucket in self._open_to(principal, collection)), default=0)

    def _open_to(self, principal: Principal, collection: LiveCollection | None) -> list[_Bucket]:
        if not self._buckets:
            return []
        signed_in = () if principal.user_id is None else (AUTHENTICATED, *principal.groups)
        return [
            bucket
            for label in product((PUBLIC, *signed_in), collection.tags if collection else (None,))
            if label in self._buckets
            for scopes, bucket in self._buckets[label].items()
            if scopes <= principal.scopes
        ]


def _labels(entry: LiveEntry) -> Iterable[_Label]:
    if entry.handler is None:
        return ()
    visibility, groups, _ = entry.access
    return product(groups if visibility == GROUPS else (visibility,), (None, *entry.tags))
