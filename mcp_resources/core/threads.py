"""Thread pools for blocking work, with Django's connection housekeeping."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connections

T = TypeVar("T")

DATABASE_ERRORS = (InterfaceError, OperationalError)
"""What a query raises when the database is out of reach."""


class Pool(ThreadPoolExecutor):
    """Runs a function as Django runs a view: database connections are tidied around it."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(copy_context().run, _run, partial(function, *args, **kwargs))


@cache
def pool(name: str, size: int) -> Pool:
    """The process's pool of that name. Pools are separate so that one cannot starve another."""
    return Pool(size, thread_name_prefix=f"mcp-{name}")


async def query(function: Callable[..., T], *args: Any, pool_name: str = "queries") -> T:
    """Run our own short database work off the event loop, on threads that no handler can fill."""
    return await asyncio.get_running_loop().run_in_executor(pool(pool_name, 4), function, *args)


async def compute(function: Callable[..., T], *args: Any) -> T:
    """Run long work in pure Python off the event loop. A second thread would only slow the loop."""
    return await asyncio.get_running_loop().run_in_executor(pool("compute", 1), function, *args)


def _run(function: Callable[[], T]) -> T:
    # After a database restart, each idle thread's stale connection would fail one request.
    for connection in connections.all(initialized_only=True):
        if connection.connection is not None and not connection.is_usable():
            connection.close()
        connection.health_check_done = True
    try:
        return function()
    finally:
        for connection in connections.all(initialized_only=True):
            # SQLite has no server to drop or run out of connections, and opening one costs
            # more than a read.
            if connection.vendor != "sqlite" or connection.errors_occurred:
                connection.close_if_unusable_or_obsolete()
