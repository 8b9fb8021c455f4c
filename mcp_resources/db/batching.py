"""Split items into batches that fit in one query, or in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Below the number of parameters that SQLite takes in one query.
BATCH = 900


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """A copy of the items, in lists of at most ``size``."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def batches_by_size(
    items: Iterable[T], size_of: Callable[[T], int], limit: int
) -> Iterator[list[T]]:
    """The items in lists that each end once their sizes reach ``limit``. It reads none ahead."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= limit:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
