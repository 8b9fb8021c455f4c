"""Work that runs on the event loop apart from any request."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from typing import Any


class BackgroundTasks:
    """The running event loop's tasks that must finish even if their client has gone."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Start a task, and keep a reference to it until it ends."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def call_on_loop(self, function: Callable[[], None]) -> None:
        """Call a function on the event loop, from any thread."""
        if threading.get_ident() == self._thread:
            function()
        elif not self._loop.is_closed():
            self._loop.call_soon_threadsafe(function)

    async def join(self, seconds: float) -> None:
        """Wait for the tasks to end, for at most this long."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)
