"""What the audit trail adds to a server's CPU, for repeated reads and for distinct ones."""

import asyncio
import statistics
from typing import Any

import uvloop

from benchmarks import catalogues, corpus, costs, harness
from benchmarks.harness import Server
from benchmarks.load import Client, Work, expect, measure

ROUNDS, SECONDS = 5, 4.0
REPEATED = 100
LIMIT_PERCENT = 10


def without_trail() -> Any:
    """The same site with the recording taken out, which no setting can do."""
    from project.asgi import application  # isort: skip
    from mcp_resources.catalogue.audit_trail import AuditTrail

    AuditTrail.add = lambda *args, **kwargs: None  # type: ignore[method-assign]
    return application


async def read_again(client: Client, serial: int) -> None:
    number = serial % REPEATED
    expect(await client.read(corpus.document_uri(number)), costs.TEXTS[number])


async def cost(server: Server, work: Work, tokens: list[str]) -> float:
    """Microseconds of the whole process for each read, until its rows are written."""
    from mcp_resources.catalogue.audit_trail import FLUSH_SECONDS

    count, before = 0, server.cpu()

    async def counted(client: Client, serial: int) -> None:
        nonlocal count
        count += 1
        await work(client, serial)

    await measure(server, counted, tokens, seconds=SECONDS)
    await asyncio.sleep(FLUSH_SECONDS + 1)
    return (server.cpu() - before) / count * 1e6


async def compare(servers: list[Server], work: Work, tokens: list[str]) -> list[float]:
    """The median cost on each server. They run at once, so that a noisy moment hits both alike."""
    for server in servers:
        await measure(server, read_again, tokens)
    rounds = [
        await asyncio.gather(*(cost(server, work, tokens) for server in servers))
        for _ in range(ROUNDS)
    ]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main() -> None:
    with harness.scratch_site():
        harness.publish(
            [*catalogues.documents(range(REPEATED)), *catalogues.templates(range(corpus.TEMPLATES))]
        )
        tokens, rows = harness.tokens(), []
        cases = {"repeated": read_again, "distinct": costs.read_template}
        with Server("benchmarks.audit:without_trail") as bare, Server() as audited:
            for name, work in cases.items():
                without, with_it = uvloop.run(compare([bare, audited], work, tokens))
                added = (with_it / without - 1) * 100
                met = harness.verdict(name, added <= LIMIT_PERCENT) if work is read_again else ""
                rows.append([name, f"{without:.0f} µs", f"{with_it:.0f} µs", f"{added:.0f}%", met])
        harness.table(
            f"The audit trail's cost for each read over HTTP, on {harness.database()}",
            ["Reads", "Without", "With", "Added", f"At most {LIMIT_PERCENT}%"],
            rows,
        )
    harness.finish()


if __name__ == "__main__":
    main()
