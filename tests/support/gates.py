"""A type whose reads wait until a test lets them go."""

import asyncio
import queue
import threading

from mcp_resources import ResourceHandler
from tests.support.catalogue import publish


class Gate:
    """Publishes ``gate://{name}``. ``started`` and ``cancelled`` get the name of each read."""

    def __init__(self, register, **fields):
        self.started, self.cancelled = queue.Queue(), queue.Queue()
        self.opened = threading.Event()
        gate = self

        @register("gate")
        class GateHandler(ResourceHandler):
            async def read(self, ctx):
                name = ctx.params["name"]
                gate.started.put(name)
                try:
                    while not gate.opened.is_set():  # noqa: ASYNC110
                        await asyncio.sleep(0.01)
                except asyncio.CancelledError:
                    gate.cancelled.put(name)
                    raise
                return name

        self.entry = publish("gate://{name}", type="gate", **fields)

    def enter(self, client, name="a"):
        """Start a read, and return its id once the handler runs."""
        id = client.start("resources/read", uri=f"gate://{name}")
        assert self.started.get(timeout=20) == name
        return id
