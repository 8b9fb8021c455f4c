"""Let a burst of costly steps through the event loop one at a time."""

import asyncio


class Turns:
    """The loop runs all that is ready before it reads its sockets again.

    So 500 steps of a millisecond would hold a cheap request up for half a second. If each waits
    for its turn, the request waits for one of them.
    """

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def wait(self) -> None:
        """Return in a pass of the loop in which no other caller does."""
        async with self._lock:
            await asyncio.sleep(0)
