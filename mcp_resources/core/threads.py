"""Thread pools for blocking work, with Django's connection housekeeping."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connections

T = TypeVar("T")

DATABASE_ERRORS = (InterfaceError, OperationalError)
"""What a query raises when the database is out of reach."""

diverted: ContextVar[Callable[..., Future[Any]] | None] = ContextVar("diverted", default=None)
"""Takes the place of every pool. The test client runs all work in the test's transaction."""


@cache
def pool(name: str, size: int) -> ThreadPoolExecutor:
    """The process's pool of that name. Pools are separate so that one cannot starve another."""
    return ThreadPoolExecutor(size, thread_name_prefix=f"mcp-{name}")


def submit(executor: ThreadPoolExecutor, function: Callable[..., T], *args: Any) -> Future[T]:
    """Run a function on a pool, as Django runs a view: connections are tidied around it."""
    if (elsewhere := diverted.get()) is not None:
        return elsewhere(function, *args)
    return executor.submit(copy_context().run, _run, function, args)


async def query(function: Callable[..., T], *args: Any, lane: str = "queries") -> T:
    """Run our own short database work off the event loop, on threads that no handler can fill."""
    return await asyncio.wrap_future(submit(pool(lane, 4), function, *args))


def _run(function: Callable[..., T], args: tuple[Any, ...]) -> T:
    # A thread may have been idle for days, and each would fail one request after a restart.
    for connection in connections.all(initialized_only=True):
        if connection.connection is not None and not connection.is_usable():
            connection.close()
        connection.health_check_done = True
    try:
        return function(*args)
    finally:
        for connection in connections.all(initialized_only=True):
            # SQLite has no server to drop or run out of connections, and opening one costs
            # more than a read.
            if connection.vendor != "sqlite" or connection.errors_occurred:
                connection.close_if_unusable_or_obsolete()
