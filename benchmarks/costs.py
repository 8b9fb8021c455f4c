"""Server CPU per request, beside the official SDK and FastMCP in one run."""

import base64
import os
import sys
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import uvloop

from benchmarks import catalogues, chart, corpus, harness
from benchmarks.harness import Server
from benchmarks.load import Client, Http, Sample, Websocket, Work, expect, measure

ROUNDS = 5
TEXTS = [corpus.text(number) for number in range(corpus.DOCUMENTS)]
BLOB = base64.b64encode(corpus.large_blob()).decode()


async def read(client: Client, serial: int) -> None:
    number = serial * 7 % corpus.DOCUMENTS
    expect(await client.read(corpus.document_uri(number)), TEXTS[number])


async def read_floor(client: Client, serial: int) -> None:
    client.checks_ids = False
    expect(await client.read(corpus.document_uri(0)), TEXTS[0])


def read_under(address: str) -> Work:
    async def work(client: Client, serial: int) -> None:
        name = f"key-{serial}"
        uri = address.format(table=serial * 7 % corpus.TEMPLATES, name=name)
        expect(await client.read(uri), corpus.page(name))

    return work


async def list_all(client: Client, serial: int) -> None:
    # The peers' one page also holds the two large resources.
    listed = (await client.call("resources/list"))["resources"]
    titled = sum(each.get("title", "").startswith("Handbook") for each in listed)
    expect(titled, corpus.DOCUMENTS)


async def arrive(client: Http, serial: int) -> None:
    client.revision, client.session = "2025-11-25", ""
    hello = {"capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    agreed = await client.call("initialize", protocolVersion=client.revision, **hello)
    expect(agreed["protocolVersion"], client.revision)
    expect(await client.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"}), 202)
    await list_all(client, serial)
    await read(client, serial)


async def read_large_text(client: Client, serial: int) -> None:
    expect(await client.read("large://text"), corpus.large_text())


async def read_large_blob(client: Client, serial: int) -> None:
    expect(await client.read("large://blob"), BLOB)


async def call_tool(client: Client, serial: int) -> None:
    result = await client.call("tools/call", name="add", arguments={"a": serial, "b": 1})
    expect(result["content"][0]["text"], str(serial + 1))


@dataclass
class Case:
    name: str
    work: Work
    targets: dict[str, float] = field(default_factory=dict)
    """How many times cheaper than each peer we must be."""
    kind: type[Http] | type[Websocket] = Http
    many_tokens: bool = False
    server: str = "ours"


read_template = read_under("records://table-{table}/{name}")
CASES = [
    Case("HTTP read", read, {"SDK": 5, "FastMCP": 10}),
    Case("HTTP read, 50 tokens", read, {"SDK": 3}, many_tokens=True),
    Case("template read", read_template, {"SDK": 7}),
    Case("template read, 50 tokens", read_template, {"SDK": 4}, many_tokens=True),
    Case("websocket read", read, {"SDK": 8}, Websocket),
    Case("websocket read, 50 tokens", read, {"SDK": 6}, Websocket, many_tokens=True),
    Case("list of 1,000", list_all, {"SDK": 80}),
    Case("list of 1,000, 50 tokens", list_all, {"SDK": 50}, many_tokens=True),
    Case("handshake, list and read", arrive, {"SDK": 4}),
    Case("1 MiB text", read_large_text, {"SDK": 2}),
    Case("1 MiB blob", read_large_blob, {"SDK": 2}),
    Case("read that misses the cache", read, {"SDK": 1 / 1.5}, server="uncached"),
    Case("custom def handler", read_under("sync://{name}")),
    Case("custom async handler", read_under("async://{name}")),
    Case("tool call", call_tool),
    Case("bare ASGI, HTTP", read_floor, server="floor"),
    Case("bare ASGI, websocket", read_floor, kind=Websocket, server="floor"),
]
CHARTED = ["HTTP read", "websocket read", "template read", "list of 1,000", "1 MiB blob"]
PEERS = {"SDK": "benchmarks.peers:sdk", "FastMCP": "benchmarks.peers:fastmcp"}


def fill() -> None:
    harness.publish(
        [
            *catalogues.documents(range(corpus.DOCUMENTS)),
            *catalogues.templates(range(corpus.TEMPLATES)),
            catalogues.entry("large://text", text=corpus.large_text()),
            catalogues.entry("large://blob", "upload", blob=BLOB),
            catalogues.entry("sync://{name}", "bench-sync"),
            catalogues.entry("async://{name}", "bench-async"),
        ]
    )


async def run(
    cases: list[Case], servers: dict[str, Server], tokens: list[str]
) -> dict[object, Sample]:
    """Each round goes through every case and server, so a noisy moment hits all alike."""
    samples = defaultdict(list)
    for number in range(ROUNDS + 1):
        measured = {}
        for case in cases:
            used = tokens if case.many_tokens else tokens[:1]
            measured[case.name] = await measure(servers[case.server], case.work, used, case.kind)
            work = read if case.work is read_floor else case.work
            for peer in PEERS:
                if (peer, work) not in measured:
                    measured[peer, work] = await measure(servers[peer], work, seconds=0.7)
                measured[peer, case.name] = measured[peer, work]
        # The first round only warms up.
        for key, sample in measured.items() if number else ():
            samples[key].append(sample)
    return {key: Sample.median(each) for key, each in samples.items()}


def report(cases: list[Case], results: dict[object, Sample]) -> None:
    rows = []
    for case in cases:
        ours = results[case.name]
        ratios = {peer: results[peer, case.name].cpu / ours.cpu for peer in PEERS}
        met = all(ratios[peer] >= target for peer, target in case.targets.items())
        wanted = ", ".join(f"{target:.2g}x {peer}" for peer, target in case.targets.items())
        rows.append(
            [
                case.name,
                f"{ours.cpu:,.0f}",
                *(f"{results[peer, case.name].cpu:,.0f} ({ratios[peer]:.1f}x)" for peer in PEERS),
                f"{wanted}: {harness.verdict(case.name, met)}" if wanted else "",
            ]
        )
    harness.table("Server CPU per request, µs", ["Work", "Ours", *PEERS, "Target"], rows)
    harness.table(
        "Requests a second, and p99 latency in ms",
        ["Work", "Ours", *PEERS],
        (
            [case.name, *(f"{each.rate:,.0f} ({each.p99:.1f})" for each in samples)]
            for case in cases
            for samples in [[results[case.name], *(results[peer, case.name] for peer in PEERS)]]
        ),
    )


def main() -> None:
    words = sys.argv[1:]
    cases = [case for case in CASES if not words or any(word in case.name for word in words)]
    with harness.scratch_site(), ExitStack() as stack:
        fill()
        tokens = harness.tokens(50)
        starting = {
            "ours": Server(),
            "uncached": Server(MCP_CONTENT_CACHE_BYTES="1"),
            "floor": Server("benchmarks.peers:floor"),
            **{peer: Server(factory) for peer, factory in PEERS.items()},
        }
        for server in starting.values():
            stack.push(server)
        servers = {name: server.__enter__() for name, server in starting.items()}
        results = uvloop.run(run(cases, servers, tokens))
    report(cases, results)
    if path := os.environ.get("CHART"):
        groups = {
            name: {"ours": results[name].cpu, **{peer: results[peer, name].cpu for peer in PEERS}}
            for name in CHARTED
        }
        Path(path).write_text(chart.bars("Server CPU per request, µs", groups), encoding="utf-8")
    harness.finish()


if __name__ == "__main__":
    main()
