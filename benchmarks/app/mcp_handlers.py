"""Handlers as a site would write them. The peers have the same functions."""

import asyncio
import itertools
from collections import Counter

from django.db import connection

from benchmarks import corpus
from mcp_resources import Child, ReadContext, ResourceHandler, register, tool


@register("bench-sync")
class SyncHandler(ResourceHandler):
    def read(self, ctx: ReadContext) -> str:
        return corpus.page(ctx.params["name"])


@register("bench-async")
class AsyncHandler(ResourceHandler):
    async def read(self, ctx: ReadContext) -> str:
        return corpus.page(ctx.params["name"])


@register("bench-wait")
class WaitHandler(ResourceHandler):
    """Waits, then says how many reads under the same name were running when it began."""

    running: Counter[str] = Counter()

    async def read(self, ctx: ReadContext) -> str:
        others = self.running[name := ctx.params["name"]]
        self.running[name] += 1
        try:
            await asyncio.sleep(float(ctx.params["seconds"]))
        finally:
            self.running[name] -= 1
        return str(others)


@register("bench-slow-list")
class SlowListHandler(ResourceHandler):
    def read(self, ctx: ReadContext) -> str:
        return ""

    async def list(self, ctx: ReadContext) -> list[Child]:
        await asyncio.sleep(0.4)
        return [Child(ctx.expand(n=n), f"tortoise {n}") for n in range(3)]


@register("bench-fill")
class FillHandler(ResourceHandler):
    """A text of any size that starts differently each time, unless a cache has kept it."""

    serial = itertools.count()

    def read(self, ctx: ReadContext) -> str:
        return str(next(self.serial)).ljust(int(ctx.params["size"]), "x")


@register("bench-query")
class QueryHandler(ResourceHandler):
    """Holds a PostgreSQL connection for some seconds."""

    def read(self, ctx: ReadContext) -> str:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_sleep(%s)", [float(ctx.params["seconds"])])
        return "done"


@tool(name="add")
async def add(a: int, b: int) -> int:
    return a + b


@tool(name="tasks")
async def tasks() -> int:
    """How many tasks the event loop has, for the soak."""
    return len(asyncio.all_tasks())
