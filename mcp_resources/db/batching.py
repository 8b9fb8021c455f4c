"""Split items into batches that fit in one query."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Below the number of parameters that SQLite takes in one query.
BATCH = 900


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """A copy of the items, in lists of at most ``size``."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))
