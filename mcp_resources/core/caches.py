"""A cache with a budget, from which the least recently used goes."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class Lru(Generic[V]):
    """Values by key, each with a size, and optionally in groups that can be dropped at once."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.size = 0
        self._items: OrderedDict[Hashable, tuple[V, int, tuple[Hashable, ...]]] = OrderedDict()
        self._groups: dict[Hashable, set[Hashable]] = {}

    def get(self, key: Hashable) -> V | None:
        """The value for a key, which now counts as just used."""
        item = self._items.get(key)
        if item is None:
            return None
        self._items.move_to_end(key)
        return item[0]

    def put(self, key: Hashable, value: V, size: int = 1, *groups: Hashable) -> None:
        """Keep a value, unless it is larger than the whole budget."""
        self.drop(key)
        if size > self.budget:
            return
        self._items[key] = (value, size, groups)
        self.size += size
        for group in groups:
            self._groups.setdefault(group, set()).add(key)
        while self.size > self.budget:
            self.drop(next(iter(self._items)))

    def drop(self, key: Hashable) -> None:
        """Forget one key."""
        if (item := self._items.pop(key, None)) is None:
            return
        self.size -= item[1]
        for group in item[2]:
            self._groups[group].discard(key)
            if not self._groups[group]:
                del self._groups[group]

    def drop_group(self, group: Hashable) -> None:
        """Forget every key in a group."""
        for key in list(self._groups.get(group, ())):
            self.drop(key)

    def clear(self) -> None:
        """Forget everything."""
        self._items.clear()
        self._groups.clear()
        self.size = 0
