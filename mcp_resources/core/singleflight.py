"""Concurrent calls for one key share one piece of work."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

# How long ``join_next`` gathers callers behind work that is under way.
GATHER_SECONDS = 0.1


class SingleFlight(Generic[K, T]):
    """Work in progress, by key. It is cancelled when the last caller stops waiting."""

    def __init__(self) -> None:
        self._tasks: dict[K, asyncio.Task[T]] = {}
        self._waiting: Counter[asyncio.Task[T]] = Counter()
        self._begun: dict[K, asyncio.Task[T]] = {}

    async def join(self, key: K, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Await the task for this key. If there is none, ``start`` provides its coroutine."""
        task = self._tasks.get(key)
        if task is None or task.done():
            task = self._tasks[key] = asyncio.create_task(start())
        self._waiting[task] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiting[task] -= 1
            if not self._waiting[task]:
                del self._waiting[task]
                task.cancel()
                if self._tasks.get(key) is task:
                    del self._tasks[key]

    async def join_next(self, key: K, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Like ``join``, but only work that has not begun is shared, so no result is stale."""

        async def start_next() -> T:
            if key in self._begun:
                await asyncio.wait([self._begun[key]], timeout=GATHER_SECONDS)
            task = self._begun[key] = self._tasks.pop(key)
            try:
                return await start()
            finally:
                if self._begun.get(key) is task:
                    del self._begun[key]

        return await self.join(key, start_next)

    def outdate(self, matches: Callable[[K], bool]) -> None:
        """Make later callers start afresh, because what is under way may be stale."""
        self._tasks = {key: task for key, task in self._tasks.items() if not matches(key)}

    def is_current(self, key: K) -> bool:
        """Whether the calling task is still the one for this key, so its result may be cached."""
        return self._tasks.get(key) is asyncio.current_task()
