"""Wake the processes that follow the log, sooner than their next poll.

A message that is lost costs one poll interval and never correctness, so no failure here
reaches the code that made the change.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.conf import settings

from mcp_resources.core import threads

logger = logging.getLogger(__name__)

GROUP = "mcp_resources.changes"
# Layers expire group members, and lose them when their server restarts.
REJOIN_SECONDS = 60

followers: set[Callable[[], None]] = set()
"""Called on the committing thread, so that a process serves its own change at once."""

_queued = threading.Lock()


def announce() -> None:
    """Tell every process that the log has grown."""
    for follower in list(followers):
        follower()
    if (layer := _layer()) is not None and _queued.acquire(blocking=False):
        threads.pool("wake", 1).submit(_broadcast, layer)


async def listen(woken: Callable[[], None]) -> None:
    """Call ``woken`` for each announcement, until cancelled."""
    if (layer := _layer()) is None:
        return
    channel = None
    while True:
        try:
            channel = channel or await layer.new_channel()
            await layer.group_add(GROUP, channel)
            async with asyncio.timeout(REJOIN_SECONDS):
                while True:
                    await layer.receive(channel)
                    woken()
        except Exception as error:
            logger.debug("Joining the channel layer again: %r", error)
            with suppress(Exception):
                await layer.group_discard(GROUP, channel)
            channel = None
            await asyncio.sleep(1)


def _layer() -> Any:
    if "default" not in getattr(settings, "CHANNEL_LAYERS", {}):
        return None
    layer = get_channel_layer()
    # It reaches no other process, and is not safe to use from another thread.
    return None if isinstance(layer, InMemoryChannelLayer) else layer


def _broadcast(layer: Any) -> None:
    _queued.release()
    try:
        asyncio.run(asyncio.wait_for(layer.group_send(GROUP, {"type": "changed"}), 1))
    except Exception as error:
        logger.info("The channel layer is out of reach, so other processes will poll: %r", error)
