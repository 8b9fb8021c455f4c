"""Handlers as a site would write them. The peers have the same functions."""

import asyncio

from benchmarks import corpus
from mcp_resources import ReadContext, ResourceHandler, register, tool


@register("bench-sync")
class SyncHandler(ResourceHandler):
    def read(self, ctx: ReadContext) -> str:
        return corpus.page(ctx.params["name"])


@register("bench-async")
class AsyncHandler(ResourceHandler):
    async def read(self, ctx: ReadContext) -> str:
        return corpus.page(ctx.params["name"])


@tool(name="add")
async def add(a: int, b: int) -> int:
    return a + b


@tool(name="tasks")
async def tasks() -> int:
    """How many tasks the event loop has, for the soak."""
    return len(asyncio.all_tasks())
