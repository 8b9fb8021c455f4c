"""Call a site's code: on the right thread, within its deadline, with its errors made safe.

A call ends in one of four ways: a result, an expected error, cancellation, or a ``Crash``.
"""

import asyncio
import inspect
import logging
import secrets
import time
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar
from weakref import WeakValueDictionary

from asgiref.sync import async_to_sync
from channels.db import aclose_old_connections
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.db import connection
from django.http import Http404
from django.utils.module_loading import import_string

from mcp_resources.core import conf, threads
from mcp_resources.core.exceptions import Crash, InputRequired, NotFound, ReadError, TimedOut
from mcp_resources.core.reply_memory import NoRoom
from mcp_resources.db import handler_connections
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.decorators import signatures

logger = logging.getLogger(__name__)

T = TypeVar("T")

_FAILURES = (Exception, SystemExit, asyncio.CancelledError)
_NO_CONTEXT = nullcontext()
_slots: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()


class PoolKey(NamedTuple):
    """Where blocking code runs: a thread pool, and a key that has ``THREADS_PER_ENTRY`` of it."""

    pool: str
    key: Hashable


is_async = cache(signatures.is_async)


def crash(error: BaseException) -> Crash:
    """Log an unexpected error under a new id, and return the error that clients get for it."""
    error_id = secrets.token_hex(6)
    logger.error("Error %s", error_id, exc_info=error, extra={"error_id": error_id})
    return Crash(error_id)


class Invocation(Generic[T]):
    """One call of ``finish(function(ctx, *args))``.

    ``finish`` runs where the function does, so it can consume a lazy queryset or a generator.
    """

    __slots__ = ("args", "ctx", "finish", "function")

    def __init__(
        self, function: Callable[..., Any], ctx: Context, finish: Callable[[Any], T], *args: Any
    ) -> None:
        self.function = function
        self.ctx = ctx
        self.finish = finish
        self.args = args

    def run_here(self) -> T:
        """Run a ``def`` on this thread."""
        try:
            self.ctx.check()
            with self._site_context():
                return self.finish(self.function(self.ctx, *self.args))
        except _FAILURES as error:
            _translate(error)

    async def run(self, pool_key: PoolKey | None) -> T:
        """Run from the event loop, and drop a result that comes after the deadline."""
        try:
            async with asyncio.timeout(self.ctx.remaining):
                if is_async(self.function):
                    result = await self._run_async()
                else:
                    result = self.run_here() if pool_key is None else await self._run_on(pool_key)
            if time.monotonic() > self.ctx.deadline:
                raise TimeoutError
        except TimeoutError:
            self.ctx.cancelled = True
            raise TimedOut(self.ctx.timeout) from None
        except asyncio.CancelledError:
            self.ctx.cancelled = True
            raise
        return result

    def run_blocking(self, pool_key: PoolKey | None) -> T:
        """Run from a view or a command."""
        if is_async(self.function):
            return async_to_sync(self.run)(pool_key)
        # Another thread would not see what this one's transaction has written.
        if pool_key is None or connection.in_atomic_block:
            return self.run_here()
        try:
            return _pool(pool_key).submit(self._run_pooled, pool_key).result(self.ctx.remaining)
        except TimeoutError:
            self.ctx.cancelled = True
            raise TimedOut(self.ctx.timeout) from None

    def _run_pooled(self, pool_key: PoolKey) -> T:
        with handler_connections.limited(pool_key, self.ctx):
            return self.run_here()

    async def _run_async(self) -> T:
        try:
            with self._site_context():
                result = self.function(self.ctx, *self.args)
                if inspect.isasyncgen(result):
                    return self.finish([item async for item in result])
                return self.finish(await result)
        except _FAILURES as error:
            # If this task was not cancelled, something that the handler awaited was: a crash.
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            if isinstance(error, threads.DATABASE_ERRORS):
                # The async ORM keeps one connection, which no request cycle closes for us.
                await aclose_old_connections()
            _translate(error)

    async def _run_on(self, pool_key: PoolKey) -> T:
        loop = asyncio.get_running_loop()
        slots = _slots.get((loop, pool_key))
        if slots is None:
            slots = _slots[loop, pool_key] = asyncio.Semaphore(conf.current().THREADS_PER_ENTRY)
        await slots.acquire()
        work = loop.run_in_executor(_pool(pool_key), self._run_pooled, pool_key)
        # The slot is held until the thread is free, which may be long after the deadline.
        work.add_done_callback(lambda _: slots.release())
        return await asyncio.shield(work)

    def _site_context(self) -> AbstractContextManager[Any]:
        manager = conf.current().HANDLER_CONTEXT
        if not manager:
            return _NO_CONTEXT
        made: AbstractContextManager[Any] = (
            import_string(manager) if isinstance(manager, str) else manager
        )(self.ctx)
        return made


def _pool(key: PoolKey) -> threads.Pool:
    return threads.pool(f"type-{key.pool}", conf.current().THREADS_PER_TYPE)


def _translate(error: BaseException) -> NoReturn:
    if isinstance(error, ReadError | InputRequired | NoRoom):
        raise error
    if isinstance(error, ObjectDoesNotExist | Http404 | PermissionDenied):
        raise NotFound from error
    raise crash(error) from error
