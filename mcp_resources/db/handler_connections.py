"""Limit the PostgreSQL connections that handlers hold, so that the rest of the site has some."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol
from weakref import WeakSet

from django.db import DEFAULT_DB_ALIAS, connections

from mcp_resources.core import conf
from mcp_resources.core.exceptions import TimedOut

# The change log's follower and Django's async ORM each keep one of a pool's connections.
_KEPT = 2

_freed = threading.Condition()
_holders: list[Hashable] = []
_persistent: WeakSet[Any] = WeakSet()


class Call(Protocol):
    """A handler's call, as its context shows it."""

    timeout: float

    @property
    def remaining(self) -> float:
        """Seconds until the deadline."""

    def check(self) -> None:
        """Raise if nobody waits for the result any more."""


@contextmanager
def limited(entry: Hashable, call: Call) -> Iterator[None]:
    """Make this thread's first query wait for a turn, which lasts until the block ends.

    A handler that makes no query never waits. Use it only on a thread that runs nothing else.
    """
    database: Any = connections[DEFAULT_DB_ALIAS]
    # The test client runs handlers in its test's transaction, whose connection must stay open.
    if database.vendor == "sqlite" or database.in_atomic_block:
        yield
        return
    has_turn = False

    def wait_and_connect() -> None:
        nonlocal has_turn
        if not has_turn:
            with _freed:
                if not _freed.wait_for(lambda: _has_room(entry, _limit(database)), call.remaining):
                    raise TimedOut(call.timeout)
                _holders.append(entry)
            has_turn = True
            call.check()
        type(database).ensure_connection(database)

    # Django has no hook that runs before it connects. This object is the thread's own.
    database.ensure_connection = wait_and_connect
    try:
        yield
    finally:
        del database.ensure_connection
        if has_turn:
            _end_turn(database, entry)


def _limit(database: Any) -> int:
    limit = conf.current().HANDLER_CONNECTIONS
    return min(limit, max((database.pool.max_size - _KEPT) // 2, 1)) if database.pool else limit


def _has_room(entry: Hashable, limit: int) -> bool:
    # The last third is for entries that hold none, so that slow ones cannot stop all the others.
    return len(_holders) < (limit - limit // 3 if entry in _holders else limit)


def _end_turn(database: Any, entry: Hashable) -> None:
    try:
        database.close_if_unusable_or_obsolete()
        with _freed:
            # With CONN_MAX_AGE, each of hundreds of idle threads would keep a connection open.
            others = sum(each.connection is not None for each in _persistent if each != database)
            _persistent.add(database)
        if others >= _limit(database):
            database.close()
    finally:
        with _freed:
            _holders.remove(entry)
            _freed.notify_all()
