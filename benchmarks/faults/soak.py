"""Clients that come and go, to show whether memory, tasks or file descriptors grow."""

import asyncio
import itertools
import statistics
import time
from contextlib import suppress

import orjson

from benchmarks import harness
from benchmarks.faults.actors import Cast
from benchmarks.harness import Server
from benchmarks.load import META, Http, Websocket, expect

ROUNDS = 10
CLIENTS = 8

_serial = itertools.count()


async def visit(port: int, token: str) -> None:
    """One client's whole life, which ends politely, abruptly, or in the middle of a request."""
    serial = next(_serial)
    name = f"visit-{serial}"
    socket, http = await Websocket.open(port, [token]), await Http.open(port, [token])
    expect((await socket.read(f"sync://{name}")).split()[1], name)
    await socket.listen("steady://a", f"async://{name}")
    if serial % 2:
        http.revision = "2025-11-25"
        await http.call("initialize", protocolVersion=http.revision, capabilities={})
    await http.call("resources/templates/list")
    expect(await http.read("steady://a"), "steady")
    if serial % 2 == 0:
        wanted = {"resourcesListChanged": True}
        with suppress(TimeoutError):
            await asyncio.wait_for(http.call("subscriptions/listen", notifications=wanted), 0.1)
    if serial % 10 == 0:
        params = {"uri": f"hung://{name}", "_meta": META}
        stuck = {"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": params}
        await socket.socket.send(orjson.dumps(stuck), text=True)
    await asyncio.sleep(0.1)
    await http.close()
    if serial % 3:
        await socket.close()
    else:
        socket.socket.transport.abort()


async def vitals(server: Server, token: str) -> tuple[float, float, float]:
    client = await Http.open(server.port, [token])
    tasks = int((await client.call("tools/call", name="tasks"))["content"][0]["text"])
    await client.close()
    return server.memory(), tasks, server.process.num_fds()


async def run(cast: Cast, server: Server, tokens: list[str], id: int, seconds: float) -> None:
    """Each round ends with every client gone, and then the process is looked at."""

    async def visits(token: str, until: float) -> None:
        while time.monotonic() < until:
            await visit(server.port, token)

    async def publishes(until: float) -> None:
        while time.monotonic() < until:
            edit = {"config": {"text": str(time.time())}, "status": "published"}
            await cast.insist("PATCH", f"resources/{id}/", edit)
            await asyncio.sleep(1)

    samples = []
    for _ in range(ROUNDS):
        until = time.monotonic() + max(seconds / ROUNDS - 3, 1)
        await asyncio.gather(publishes(until), *(visits(token, until) for token in tokens))
        await asyncio.sleep(3)
        samples.append(await vitals(server, tokens[0]))
    rows = []
    for (name, slack), column in zip(
        (("memory, MiB", 5), ("tasks", 2), ("file descriptors", 5)),
        zip(*samples, strict=True),
        strict=True,
    ):
        # The first round fills pools and caches.
        growth = statistics.median(column[-3:]) - statistics.median(column[1:4])
        verdict = harness.verdict(f"flat {name}", growth <= slack)
        rows.append(
            [
                name,
                " ".join(f"{value:.0f}" for value in column),
                f"grows by at most {slack}: {verdict}",
            ]
        )
    title = f"A soak of {seconds:g} s with {next(_serial):,} clients"
    harness.table(title, ["Measure", "After each round", "Target"], rows)
