"""A serving process's start, health and graceful end."""

import asyncio
import gc
import signal
import threading
from types import FrameType
from typing import Any

import orjson

from mcp_resources.server.runtime import current_runtime, stop_runtime
from mcp_resources.transports.consumers import Application, McpConsumer, Receive, Scope, Send


class HealthConsumer(McpConsumer):
    """``live`` says that the process answers, and ``ready`` that it can serve.

    Probes send an address as their ``Host`` and no credentials, so neither is checked.
    """

    async def serve(self, receive: Receive) -> None:
        runtime, status = current_runtime(), "ok"
        if self.slug == "ready":
            obstacle = await runtime.readiness.obstacle()
            status = "shutting down" if runtime.subscriptions.closing else obstacle or "ok"
        body = orjson.dumps({"status": status})
        await self.respond(200 if status == "ok" else 503, body, ((b"cache-control", b"no-store"),))


def drain_on_signal() -> None:
    """End our streams when the server is told to stop.

    A server waits for open responses before it sends the lifespan's shutdown, and ASGI has no
    earlier event. So this runs ahead of the server's own signal handlers.
    """
    if threading.current_thread() is not threading.main_thread():
        return
    runtime, loop = current_runtime(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        if callable(previous := signal.getsignal(number)):

            def handler(number: int, frame: FrameType | None, previous: Any = previous) -> None:
                if not loop.is_closed():
                    loop.call_soon_threadsafe(runtime.drain)
                previous(number, frame)

            signal.signal(number, handler)


def freeze_when_loaded() -> None:
    """Exempt the code and the first snapshot from garbage collection, once that has loaded.

    A full collection stops every request while it visits them, and long lists cause many.
    """
    # A server on another thread is a guest in someone's process, such as a test run.
    if threading.current_thread() is threading.main_thread() and not gc.get_freeze_count():
        runtime = current_runtime()
        runtime.tasks.spawn(runtime.follower.catch_up()).add_done_callback(lambda _: gc.freeze())


async def lifespan(app: Application, scope: Scope, receive: Receive, send: Send) -> None:
    """Load the catalogue on start-up and stop on shutdown, beside the app's own lifespan."""
    startup = [await receive()]
    answered = False
    current_runtime()

    async def relay_event() -> dict[str, Any]:
        if startup:
            return startup.pop()
        event = await receive()
        await stop_runtime()
        return event

    async def relay_answer(message: dict[str, Any]) -> None:
        nonlocal answered
        answered = True
        await send(message)

    try:
        await app(scope, relay_event, relay_answer)
    except Exception:
        # Raising before any answer is how Django and Channels say that they have no lifespan.
        if answered:
            raise
    if not answered:
        startup.clear()
        await send({"type": "lifespan.startup.complete"})
        await relay_event()
        await send({"type": "lifespan.shutdown.complete"})
