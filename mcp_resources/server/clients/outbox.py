"""The messages that wait to be sent to one client."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

Outgoing = bytes | Callable[[], Awaitable[bytes | None]]


class Outbox:
    """A bounded queue. It has a task only while it holds something, so an idle client is cheap."""

    def __init__(
        self, write: Callable[[bytes], Awaitable[None]], limit: int, overflowed: Callable[[], None]
    ) -> None:
        self._write = write
        self._limit = limit
        self._overflowed = overflowed
        self._queue: deque[Outgoing] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._closed = False

    def put(self, message: Outgoing) -> None:
        """Queue a message, or a function that gives one when its turn comes."""
        if self._closed:
            return
        if len(self._queue) >= self._limit:
            self.close()
            self._overflowed()
            return
        self._queue.append(message)
        if self._writer is None:
            self._writer = asyncio.create_task(self._drain())

    def put_if_room(self, message: Outgoing) -> None:
        """Queue an optional message, unless the queue is half full."""
        if len(self._queue) < self._limit // 2:
            self.put(message)

    async def flush(self) -> None:
        """Wait until what is queued has been written."""
        if self._writer is not None:
            await asyncio.wait([self._writer])

    def close(self) -> None:
        """Drop what is queued, and all that follows."""
        self._closed = True
        self._queue.clear()
        if self._writer is not None:
            self._writer.cancel()

    async def _drain(self) -> None:
        try:
            while self._queue:
                message = self._queue.popleft()
                data = message if isinstance(message, bytes) else await message()
                if data is not None:
                    await self._write(data)
        except OSError:
            self._closed = True
            self._queue.clear()
        finally:
            self._writer = None
