"""Serve one message inside a test's transaction.

A ``TestCase`` commits nothing, so no other thread can see its rows. The server's own code runs
on an event loop as usual, and hands all its blocking work back to the test's thread.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from functools import cache
from queue import SimpleQueue
from typing import Any

import orjson
from asgiref.sync import async_to_sync, sync_to_async

from mcp_resources.auth.credential_cache import AuthState
from mcp_resources.core import threads
from mcp_resources.core.access import Principal
from mcp_resources.protocol.jsonrpc import Message
from mcp_resources.protocol.revisions import Revision
from mcp_resources.server.clients.duplex import Connection
from mcp_resources.server.dispatch import handle
from mcp_resources.server.outcomes import Pending
from mcp_resources.server.runtime import Runtime


class _LoadedRuntime(Runtime):
    """A runtime that loads the catalogue once, and so needs no change log."""

    async def load(self) -> None:
        self.follower.good_until = math.inf
        await self._apply(None, await threads.query(self._load, None))


class _TestConnection(Connection):
    heard: list[Message]
    answer: Callable[[Message], Any]
    _log_level = "debug"

    async def send(self, message: Message) -> bytes | None:
        outcome = handle(self, orjson.dumps(message), time.monotonic())
        reply = await outcome.work if isinstance(outcome, Pending) else outcome
        await self.outbox.flush()
        return reply

    async def write(self, data: bytes) -> None:
        self.heard.append(orjson.loads(data))

    async def await_answer(self, id: str, question: bytes) -> Message:
        return {"result": await sync_to_async(self.answer)(orjson.loads(question))}


class _TestLoop(asyncio.SelectorEventLoop):
    """Runs on the test's thread what a server would run on one of its thread pools."""

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        if isinstance(executor, threads.Pool):
            return self.create_task(sync_to_async(func)(*args))
        return super().run_in_executor(executor, func, *args)


class _QueueExecutor(Executor):
    """Queues its jobs for the test's thread to run."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def job() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except Exception as error:
                future.set_exception(error)

        self.jobs.put(job)
        return future


def serve(
    message: Message,
    *,
    principal: Principal,
    slug: str | None,
    headers: Mapping[bytes, bytes],
    revision: Revision,
    capabilities: Mapping[str, Any],
    heard: list[Message],
    answer: Callable[[Message], Any],
) -> Message:
    """The reply to a request. Notifications are added to ``heard``."""

    async def exchange() -> bytes | None:
        runtime, auth = _LoadedRuntime(), AuthState(None)
        await runtime.load()
        auth.principal = principal
        caller = _TestConnection(runtime, auth, slug, headers, None)
        caller.revision, caller.capabilities = revision, capabilities
        caller.heard, caller.answer = heard, answer
        try:
            return await caller.send(message)
        finally:
            runtime.children.close()

    # Called from the loop, async_to_sync runs its coroutine on that loop, and meanwhile runs
    # each sync_to_async call, and so the async ORM, on this thread.
    here: Any = _QueueExecutor()
    start = sync_to_async(async_to_sync(exchange), thread_sensitive=False, executor=here)
    outcome = asyncio.run_coroutine_threadsafe(start(), _loop())
    here.jobs.get()()
    reply: Message = orjson.loads(bytes(outcome.result() or b"{}"))
    return reply


@cache
def _loop() -> asyncio.AbstractEventLoop:
    # One for all tests, as in a server: an async handler may keep a pool that is bound to it.
    loop = _TestLoop()
    threading.Thread(target=loop.run_forever, name="mcp-testing", daemon=True).start()
    return loop
