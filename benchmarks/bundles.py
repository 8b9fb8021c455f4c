"""Server CPU for a read of a bundle's file, beside the same text as a ``text`` entry."""

import time
from collections import defaultdict

import uvloop

from benchmarks import catalogues, corpus, harness
from benchmarks.harness import Server
from benchmarks.load import Client, Http, Sample, Websocket, Work, expect, measure

FILES = 10_000
ROUNDS = 5
# What counts as equal, given the noise between two runs of one case.
MAX_RATIO = 1.1
TEXTS = [corpus.text(number) for number in range(corpus.DOCUMENTS)]
SCHEMES = ("text", "file")
TRANSPORTS: dict[str, type[Http] | type[Websocket]] = {"HTTP": Http, "websocket": Websocket}


def path(number: int) -> str:
    return f"part-{number % 20}/page-{number}.md"


def read_from(scheme: str) -> Work:
    async def work(client: Client, serial: int) -> None:
        number = serial * 7 % len(TEXTS)
        expect(await client.read(f"{scheme}://{path(number)}"), TEXTS[number])

    return work


def fill() -> float:
    """Publish the texts both ways. Returns the seconds that publishing one changed file takes."""
    from mcp_resources.actions.bundles.editing import change_files
    from mcp_resources.actions.entries import publishing
    from mcp_resources.actions.permissions import SYSTEM
    from mcp_resources.models import Entry

    files = {path(n): (TEXTS[n] if n < len(TEXTS) else str(n)).encode() for n in range(FILES)}
    texts = (catalogues.entry(f"text://{path(n)}", text=text) for n, text in enumerate(TEXTS))
    harness.publish([*texts, catalogues.entry("file://{+path}", "bundle", files=files)])
    # The first indexing of the bundle is no part of what one change or a read costs.
    harness.manage("mcp_reindex")
    entry, started = Entry.objects.get(address="file://{+path}"), time.perf_counter()
    change_files(entry, {path(FILES - 1): b"changed"}, user=SYSTEM)
    publishing.publish([entry], user=SYSTEM)
    return time.perf_counter() - started


async def run(server: Server, tokens: list[str]) -> dict[tuple[str, str], float]:
    """Each round goes through every case, so a noisy moment hits all alike."""
    client = await Http.open(server.port, tokens)
    for serial in range(len(TEXTS)):
        for scheme in SCHEMES:
            await read_from(scheme)(client, serial)
    await client.close()
    samples = defaultdict(list)
    for _round in range(ROUNDS):
        for name, kind in TRANSPORTS.items():
            for scheme in SCHEMES:
                samples[name, scheme].append(await measure(server, read_from(scheme), tokens, kind))
    return {key: Sample.median(each).cpu for key, each in samples.items()}


def main() -> None:
    with harness.scratch_site():
        publishing = fill()
        tokens = harness.tokens()
        with Server() as server:
            cpu = uvloop.run(run(server, tokens))
    rows = []
    for name in TRANSPORTS:
        text, file = (cpu[name, scheme] for scheme in SCHEMES)
        _name, *result = harness.at_most(f"{name} read", file / text, MAX_RATIO, "times")
        rows.append([name, f"{text:.0f}", f"{file:.0f}", *result])
    header = ["Transport", "Text entry", "Bundle's file", "Ratio", "Target"]
    harness.table(f"Server CPU per read, µs, with {FILES:,} files", header, rows)
    row = harness.at_most("save and publish one changed file", publishing, 2, "s")
    harness.table(f"A bundle of {FILES:,} files", ["Work", "Result", "Target"], [row])
    harness.finish()


if __name__ == "__main__":
    main()
