"""Least-recently-used caches, which can share one memory budget."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

V = TypeVar("V")


@dataclass(slots=True, eq=False)
class _Item(Generic[V]):
    table: "dict[Hashable, _Item[V]]"
    key: Hashable
    value: V
    size: int
    groups: tuple[Hashable, ...]


class Budget:
    """A size limit for several caches. The least recently used item of them all is evicted."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._size = 0
        self._order: OrderedDict[_Item[Any], None] = OrderedDict()
        self._groups: dict[Hashable, set[_Item[Any]]] = {}
        self._caches: dict[type, Lru[Any]] = {}

    def cache(self, kind: type[V]) -> "Lru[V]":
        """The cache for values of this type, which is created on first use."""
        if kind not in self._caches:
            self._caches[kind] = Lru(self)
        return self._caches[kind]

    def drop_group(self, group: Hashable) -> None:
        """Remove the items of a group from every cache."""
        for item in list(self._groups.get(group, ())):
            self._remove(item)

    def clear(self) -> None:
        """Empty every cache."""
        for item in list(self._order):
            self._remove(item)

    def _add(self, item: _Item[Any]) -> None:
        if item.size > self._limit:
            return
        item.table[item.key] = item
        self._order[item] = None
        self._size += item.size
        for group in item.groups:
            self._groups.setdefault(group, set()).add(item)
        while self._size > self._limit:
            self._remove(next(iter(self._order)))

    def _remove(self, item: _Item[Any]) -> None:
        del item.table[item.key], self._order[item]
        self._size -= item.size
        for group in item.groups:
            self._groups[group].discard(item)
            if not self._groups[group]:
                del self._groups[group]


class Lru(Generic[V]):
    """Values of one type by key, within a shared budget or a size limit of their own."""

    def __init__(self, budget: Budget | int) -> None:
        self.budget = budget if isinstance(budget, Budget) else Budget(budget)
        self._items: dict[Hashable, _Item[V]] = {}

    def get(self, key: Hashable) -> V | None:
        """The value for a key, which now counts as the most recently used."""
        item = self._items.get(key)
        if item is None:
            return None
        self.budget._order.move_to_end(item)
        return item.value

    def put(self, key: Hashable, value: V, size: int = 1, *groups: Hashable) -> None:
        """Store a value in these groups, unless it is larger than the whole budget."""
        self.drop(key)
        self.budget._add(_Item(self._items, key, value, size, groups))

    def drop(self, key: Hashable) -> None:
        """Remove a key, if it is there."""
        if (item := self._items.get(key)) is not None:
            self.budget._remove(item)
