"""Send a large reply, and return only when the server no longer holds it."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any

from mcp_resources.core.reply_memory import SMALL_BYTES
from mcp_resources.transports.consumers import Send

_POLL_SECONDS = 0.01


async def send_body(send: Send, body: bytes, seconds: float, more: bool) -> None:
    """Send an HTTP body in slices. Raises ``TimeoutError`` if one is not taken in time.

    A server buffers whatever one event holds, and makes only the next event wait.
    """
    for start in range(0, len(body), SMALL_BYTES):
        end = start + SMALL_BYTES
        event = {"body": body[start:end], "more_body": more or end < len(body)}
        async with asyncio.timeout(seconds):
            await send({"type": "http.response.body", **event})


async def send_frame(send: Send, sending: Coroutine[Any, Any, None], seconds: float) -> None:
    """Await the sending of a websocket's message, until the client has taken all of it."""
    task = asyncio.create_task(sending)
    try:
        # Earlier messages that the client never takes would hold this one up for ever.
        while not (await asyncio.wait([task], timeout=_POLL_SECONDS))[0]:
            await _drain(send, seconds)
        await task
    finally:
        task.cancel()
    await _drain(send, seconds)


async def _drain(send: Send, seconds: float) -> None:
    """Wait until a websocket's client has taken what was sent, and cut off one that has stopped.

    A message cannot be sent in slices, and ASGI has no event for this. So it asks uvicorn's
    transport, and with any other server returns at once.
    """
    transport: Any = getattr(getattr(send, "__self__", None), "transport", None)
    if not hasattr(transport, "get_write_buffer_size"):
        return
    unsent, deadline = transport.get_write_buffer_size(), time.monotonic() + seconds
    pause = _POLL_SECONDS / 10
    while not transport.is_closing() and (left := transport.get_write_buffer_size()):
        if left <= unsent - SMALL_BYTES:
            unsent, deadline = left, time.monotonic() + seconds
        elif time.monotonic() > deadline:
            # Closing would wait for the buffer to empty.
            transport.abort()
            return
        await asyncio.sleep(pause)
        pause = min(2 * pause, _POLL_SECONDS)
