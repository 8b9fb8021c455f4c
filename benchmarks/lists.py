"""Whether lists are whole, what they cost, and how soon ``list_changed`` comes.

``python -m benchmarks.lists 0.1`` runs it at a tenth of its size, and ``1 hosts`` one part of it.
"""

import asyncio
import json
import multiprocessing
import statistics
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from itertools import chain
from multiprocessing.connection import Connection
from typing import Any

import uvloop

from benchmarks import catalogues, harness
from benchmarks.harness import Server, at_most
from benchmarks.load import META, Websocket, expect
from tests.support.upstreams import upstream_server

SCALE = float(sys.argv[1]) if sys.argv[1:] else 1
PARTS = sys.argv[2:] or ["children", "hosts"]
FEW_ROWS, MANY_ROWS = int(100_000 * SCALE), int(500_000 * SCALE)
DOCUMENTS = int(50_000 * SCALE)
GROUPS, HOSTS = int(2000 * SCALE), int(500 * SCALE)
ENTRIES_PER_GROUP = 25
QUIET_SECONDS = 10
FIXED = "fixed://page"

Rows = list[list[str]]


class Host(Websocket):
    """A client that listens for ``list_changed``, and notes when each arrives."""

    @classmethod
    async def listening(cls, server: Server, token: str) -> "Host":
        host = await cls.open(server.port, [token])
        params = {"notifications": {"resourcesListChanged": True}, "_meta": META}
        request = {"jsonrpc": "2.0", "id": 0, "method": "subscriptions/listen", "params": params}
        await Websocket.exchange(host, request)
        host.changes, host.replies = asyncio.Queue(), asyncio.Queue()
        host.sorting = asyncio.create_task(host.sort_messages())
        return host

    async def sort_messages(self) -> None:
        async for frame in self.socket:
            message = json.loads(frame)
            if "id" in message:
                self.replies.put_nowait(message)
            else:
                self.changes.put_nowait(time.perf_counter())

    async def exchange(self, message: dict[str, Any]) -> Any:
        await self.socket.send(json.dumps(message))
        return await self.replies.get()

    async def delay(self, change: Callable[[], object]) -> float:
        """Milliseconds from the end of a change to its notification."""
        await asyncio.to_thread(change)
        changed = time.perf_counter()
        with suppress(TimeoutError):
            return max(await asyncio.wait_for(self.changes.get(), 20) - changed, 0) * 1000
        return float("inf")


async def walk(client: Websocket, change: Callable[[], object] | None = None) -> list[str]:
    """Every URI in the list. The change is made after the second page."""
    found: list[str] = []
    cursor, pages = {}, 0
    while True:
        page = await client.call("resources/list", **cursor)
        expect(page["_meta"].get("catalogue"), None)
        found += (each["uri"] for each in page["resources"])
        if "nextCursor" not in page:
            return found
        cursor, pages = {"cursor": page["nextCursor"]}, pages + 1
        if change and pages == 2:
            await asyncio.to_thread(change)
            await asyncio.sleep(0.5)


def faults(found: list[str], wanted: int) -> int:
    """How many items were missed or repeated."""
    return abs(wanted - len(set(found))) + len(found) - len(set(found))


@asynccontextmanager
async def bystander(server: Server, token: str) -> AsyncIterator[list[float]]:
    """The milliseconds that each of another client's reads took meanwhile, once the block ends.

    It has a process of its own, or it would time this one's other clients and not the server.
    """
    (ours, theirs), waits = multiprocessing.Pipe(), []
    arguments = (server.port, token, theirs)
    multiprocessing.get_context("spawn").Process(
        target=stand_by, args=arguments, daemon=True
    ).start()
    theirs.close()
    await asyncio.to_thread(ours.recv)
    yield waits
    ours.send("stop")
    waits += await asyncio.to_thread(ours.recv)


def stand_by(port: int, token: str, pipe: Connection) -> None:
    async def read() -> None:
        client, waits = await Websocket.open(port, [token]), []
        await client.read(FIXED)
        pipe.send("ready")
        while not pipe.poll():
            started = time.perf_counter()
            await client.read(FIXED)
            waits.append((time.perf_counter() - started) * 1000)
            await asyncio.sleep(0.02)
        await client.close()
        pipe.send(waits)

    uvloop.run(read())


def scoped(address: str, type: str, scope: str, **config: Any) -> dict[str, Any]:
    return catalogues.entry(address, type, **config) | {"access": {"scopes": [scope]}}


def add_rows(numbers: range) -> None:
    from benchmarks.app.models import Page

    Page.objects.bulk_create((Page(name=f"page-{n:07}") for n in numbers), 5000)


async def timed_walk(server: Server, token: str, change: Any = None) -> tuple[list[str], float]:
    """The URIs, and the median milliseconds that a page takes."""
    client, times = await Websocket.open(server.port, [token]), []
    exchange = client.exchange

    async def timed(message: dict[str, Any]) -> Any:
        started = time.perf_counter()
        reply = await exchange(message)
        times.append((time.perf_counter() - started) * 1000)
        return reply

    client.exchange = timed
    found = await walk(client, change)
    await client.close()
    return found, statistics.median(times)


async def model_rows(server: Server) -> Rows:
    from benchmarks.app.models import Page

    tokens = await asyncio.to_thread(harness.tokens, 8, "rows", ["rows"])
    await asyncio.to_thread(add_rows, range(FEW_ROWS))
    few, small = await timed_walk(server, tokens[0], lambda: Page.objects.earliest("pk").save())
    await asyncio.to_thread(add_rows, range(FEW_ROWS, MANY_ROWS))
    memory = server.memory()
    hosts = [await Host.listening(server, token) for token in tokens]
    async with bystander(server, tokens[0]) as waits:
        many, large = await timed_walk(server, tokens[0])
        await asyncio.gather(*(host.call("resources/list") for host in hosts))
    cpu = server.cpu()
    await asyncio.sleep(QUIET_SECONDS)
    share = (server.cpu() - cpu) / QUIET_SECONDS * 100
    noise = sum(host.changes.qsize() for host in hosts)
    delay = await hosts[0].delay(lambda: Page.objects.create(name="new"))
    await asyncio.gather(*(host.close() for host in hosts))
    return [
        at_most(
            f"{FEW_ROWS:,} rows, one saved: missed or repeated",
            faults(few, FEW_ROWS + 1),
            0,
            "rows",
        ),
        at_most(f"{MANY_ROWS:,} rows: missed or repeated", faults(many, MANY_ROWS + 1), 0, "rows"),
        at_most(
            f"a page there ({large:.0f} ms), against {FEW_ROWS:,} rows", large / small, 1.5, "times"
        ),
        at_most("another client's slowest read", max(waits), 100, "ms"),
        at_most("memory that 8 users add", server.memory() - memory, 64, "MiB"),
        at_most("server CPU while 8 users listen", share, 10, "%"),
        at_most("notifications with nothing changing", noise, 0, "sent"),
        at_most("list_changed for a new row", delay, 1000, "ms"),
    ]


async def documents(server: Server) -> Rows:
    from django.core.files.base import ContentFile
    from django.utils import timezone

    from mcp_resources.actions import datasources
    from mcp_resources.actions import documents as actions
    from mcp_resources.actions.permissions import SYSTEM
    from mcp_resources.models import Document

    def fill() -> Any:
        source = datasources.save({"slug": "docs", "access": {"scopes": ["docs"]}}, user=SYSTEM)
        state = {"state": Document.State.INDEXED, "indexed_at": timezone.now()}
        rows = (Document(source=source, name=f"{n}.md", **state) for n in range(DOCUMENTS))
        Document.objects.bulk_create(rows, 2000)
        datasources.publish([source], user=SYSTEM)
        return source

    def add() -> None:
        """Add a document, and return when the server has indexed it."""
        actions.add(source, [ContentFile(b"Hello", "new.md")], user=SYSTEM)
        deadline = time.monotonic() + 60
        while (
            source.documents.get(name="new.md").indexed_at is None and time.monotonic() < deadline
        ):
            time.sleep(0.02)

    source = await asyncio.to_thread(fill)
    (token,) = await asyncio.to_thread(harness.tokens, 1, "docs", ["docs"])
    await asyncio.sleep(0.5)
    other = [scoped("other://page", "text", "other", text="other")]
    found, _ = await timed_walk(server, token, lambda: harness.publish(other))
    found = [uri for uri in found if uri.startswith("knowledge:")]
    host = await Host.listening(server, token)
    delay = await host.delay(add)
    await host.close()
    name = f"{DOCUMENTS:,} documents, an entry published: missed or repeated"
    return [
        at_most(name, faults(found, DOCUMENTS), 0, "documents"),
        at_most("list_changed for a new document", delay, 1000, "ms"),
    ]


async def slow_back_end(server: Server) -> Rows:
    """Each caller has a listing of their own, so each request here is a first one."""
    requests: dict[str, tuple[str, dict[str, Any]]] = {
        "resources/list": ("resources/list", {}),
        "list_resources": ("tools/call", {"name": "list_resources"}),
        "search": ("tools/call", {"name": "search", "arguments": {"query": "tortoise"}}),
    }
    tokens, rows = await asyncio.to_thread(harness.tokens, 3, "slow", ["slow"]), []
    for token, (name, (method, params)) in zip(tokens, requests.items(), strict=True):
        client = await Websocket.open(server.port, [token])
        result = str(await client.call(method, **params))
        missing = sum(f"slow://{n}" not in result for n in range(3))
        rows.append(at_most(f"first {name}, back end takes 0.4 s: missing", missing, 0, "items"))
        await client.close()
    return rows


async def upstream_resource(server: Server) -> Rows:
    from mcp_resources.actions import connections
    from mcp_resources.actions.permissions import SYSTEM
    from mcp_resources.core import conf

    def mount(port: int) -> list[str]:
        address = {"scheme": "http", "host": "127.0.0.1", "port": port, "path": "/mcp"}
        connections.save({"name": "up", **address}, user=SYSTEM)
        harness.publish([scoped("up://{+uri}", "mcp", "up", connection="up")])
        time.sleep(0.5)
        return harness.tokens(1, "up", ["up"])

    with upstream_server(True) as upstream:
        host = await Host.listening(server, *await asyncio.to_thread(mount, upstream.port))
        await asyncio.sleep(0.5)
        delay = await host.delay(lambda: upstream.contents.update({"docs://new": "new"}))
        await host.close()
    poll = conf.current().FILE_POLL_SECONDS * 1000
    return [at_most("list_changed for a new upstream resource", delay, poll + 250, "ms")]


def fill_groups() -> list[str]:
    """Entries that each belong to one group, and a token for a member of each of some groups."""
    from django.contrib.auth.models import Group

    from mcp_resources.models import Token

    groups = Group.objects.bulk_create(Group(name=f"team-{n}") for n in range(GROUPS))
    harness.publish(
        catalogues.entry(f"team://{n}/{group.name}", text="text")
        | {"access": {"visibility": "groups", "groups": [group.name]}}
        for group in groups
        for n in range(ENTRIES_PER_GROUP)
    )
    tokens = harness.tokens(HOSTS, "host")
    for token, group in zip(Token.objects.order_by("-pk")[:HOSTS], groups, strict=False):
        token.user.groups.add(group)
    return tokens


def add_data_source() -> None:
    """A data source with one document, which every host sees."""
    from django.utils import timezone

    from mcp_resources.actions import datasources
    from mcp_resources.actions.permissions import SYSTEM

    source = datasources.save({"slug": "handbook"}, user=SYSTEM)
    source.documents.create(name="a.md", state="indexed", indexed_at=timezone.now())
    datasources.publish([source], user=SYSTEM)


async def many_hosts(server: Server, tokens: list[str], seen: int) -> Rows:
    async def relist(host: Host) -> int:
        await host.changes.get()
        return len(await walk(host))

    hosts = [await Host.listening(server, token) for token in tokens]
    expect({len(await walk(host)) for host in hosts}, {seen})
    async with bystander(server, tokens[0]) as waits:
        cpu, relisted = server.cpu(), asyncio.gather(*map(relist, hosts))
        await asyncio.to_thread(harness.publish, [catalogues.entry(f"news://{seen}", text="news")])
        expect(set(await asyncio.wait_for(relisted, 60)), {seen + 1})
        cpu = server.cpu() - cpu
        await asyncio.sleep(0.1)
    await asyncio.gather(*(host.close() for host in hosts))
    name = f"{GROUPS * ENTRIES_PER_GROUP:,} entries: CPU for a publish and {HOSTS} hosts' lists"
    return [
        at_most(name, cpu * 1000, 1000, "ms"),
        at_most("another client's slowest read", max(waits), 100, "ms"),
    ]


def main() -> None:
    models, hosts = json.dumps({"app.Page": ["name", "body"]}), "127.0.0.1"
    with harness.scratch_site(MCP_MODELS=models, MCP_PRIVATE_HOSTS=hosts):
        harness.publish(
            [
                catalogues.entry(FIXED, text="text"),
                # Or search would find the rows at some point in the trial. ``rows`` times that.
                scoped("row://{name}", "model", "rows", model="app.Page") | {"indexed": False},
                scoped("slow://{n}", "bench-slow-list", "slow"),
            ]
        )

        def run(trial: Callable[..., Awaitable[Rows]], *args: Any) -> Rows:
            with Server() as server:
                return uvloop.run(trial(server, *args))

        header, database = ["Measure", "Result", "Target"], harness.database()
        if "children" in PARTS:
            trials = (slow_back_end, upstream_resource, model_rows, documents)
            harness.table(f"Templates' children, {database}", header, chain(*map(run, trials)))
        if "hosts" in PARTS:
            tokens, seen = fill_groups(), ENTRIES_PER_GROUP + 1
            harness.table(f"Many hosts, {database}", header, run(many_hosts, tokens, seen))
            add_data_source()
            title = f"Many hosts that also see a data source, {database}"
            harness.table(title, header, run(many_hosts, tokens, seen + 2))
    harness.finish()


if __name__ == "__main__":
    main()
