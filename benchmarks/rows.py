"""Search over a model's rows, and how soon a change shows: ``python -m benchmarks.rows [N]``."""

import asyncio
import json
import random
import statistics
import sys
import time
from typing import Any

from benchmarks import harness
from benchmarks.load import Websocket, expect

COUNT = 20_000
CHANGES = 20
QUERIES = 60
WORDS = [f"word{number}" for number in range(5000)]
FREQUENCIES = [1 / rank for rank in range(1, len(WORDS) + 1)]
MODELS = {"app.Page": {"fields": ["name", "body"], "rows": "benchmarks.rows.visible"}}


def visible(ctx: Any) -> Any:
    """One caller sees every row, and the other one in a hundred."""
    from benchmarks.app.models import Page

    is_narrow = ctx.user.username.startswith("narrow")
    return Page.objects.filter(name__endswith="00") if is_narrow else Page.objects.all()


async def search(client: Websocket, query: str) -> list[str]:
    result = await client.call("tools/call", name="search", arguments={"query": query})
    return [each["id"] for each in result["structuredContent"]["results"]]


async def p95(port: int, token: str, ending: str) -> float:
    client, rng, times = await Websocket.open(port, [token]), random.Random(1), []
    await search(client, "warm")
    for _ in range(QUERIES):
        started = time.perf_counter()
        found = await search(client, " ".join(rng.choices(WORDS, FREQUENCIES, k=8)))
        times.append((time.perf_counter() - started) * 1000)
        expect([uri.endswith(ending) for uri in found], [True] * 10)
    await client.close()
    return statistics.quantiles(times, n=20)[-1]


async def delays(port: int, token: str) -> tuple[float, float]:
    """The longest that a row saved in another process was missing, and a deleted one found."""
    from benchmarks.app.models import Page

    client, saved, deleted = await Websocket.open(port, [token]), [], []

    async def until(word: str, uri: str, wanted: bool) -> float:
        started = time.monotonic()
        while (uri in await search(client, word)) != wanted and time.monotonic() < started + 10:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return time.monotonic() - started

    for number in range(CHANGES):
        page = await Page.objects.acreate(name=f"new{number}", body=f"fresh{number}")
        saved.append(await until(page.body, f"pages://{page.name}", True))
        await page.adelete()
        deleted.append(await until(page.body, f"pages://{page.name}", False))
    await client.close()
    return max(saved), max(deleted)


def main() -> None:
    count, rng = int(sys.argv[1]) if sys.argv[1:] else COUNT, random.Random(0)
    with harness.scratch_site(MCP_MODELS=json.dumps(MODELS)):
        from django.core.management import call_command

        from benchmarks.app.models import Page

        bodies = (" ".join(rng.choices(WORDS, FREQUENCIES, k=80)) for _ in range(count))
        Page.objects.bulk_create(
            (Page(name=str(number), body=f"<p>{body}</p>") for number, body in enumerate(bodies)),
            1000,
        )
        entry = {"uriTemplate": "pages://{name}", "name": "pages", "type": "model"}
        harness.publish([entry | {"config": {"model": "app.Page"}}])
        rows = []
        for name in ("the first indexing", "a sweep that finds no change"):
            started = time.monotonic()
            call_command("mcp_reindex", verbosity=0)
            rows.append([name, f"{time.monotonic() - started:.1f} s", ""])
        wide, narrow = harness.tokens(1, "wide")[0], harness.tokens(1, "narrow")[0]
        with harness.Server() as server:
            for name, token, ending in (("all", wide, ""), ("1%", narrow, "00")):
                slow = asyncio.run(p95(server.port, token, ending))
                rows.append(harness.at_most(f"search p95, seeing {name}", slow, 100, "ms"))
            saved, deleted = asyncio.run(delays(server.port, wide))
        rows.append(harness.at_most("a saved row is findable", saved, 2, "s"))
        rows.append(harness.at_most("a deleted row is gone", deleted, 2, "s"))
        title = f"{count:,} rows on {harness.database()}"
        harness.table(title, ("Measure", "Result", "Target"), rows)
    harness.finish()


if __name__ == "__main__":
    main()
