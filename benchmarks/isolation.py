"""What one caller's heaviest work costs everyone else. Name parts to run only those."""

import asyncio
import base64
import os
import sys
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2
import orjson
import psutil

from benchmarks import catalogues, corpus, harness
from benchmarks.harness import Server, at_most
from benchmarks.limits.site import MIB, request
from benchmarks.load import Http, Websocket, expect

Rows = Iterator[list[str]]

LARGE, READS = 30 * MIB, 64


@contextmanager
def watching(measure: Callable[[], float], pause: float) -> Iterator[list[float]]:
    """Measure again and again on another thread, for the length of the block."""
    results, ended = [], threading.Event()

    def watch() -> None:
        while not ended.wait(pause):
            try:
                results.append(measure())
            except Exception as error:
                print(f"A measurement failed: {error!r}")
                results.append(float("inf"))

    (thread := threading.Thread(target=watch)).start()
    try:
        yield results
    finally:
        ended.set()
        thread.join()


async def timed(work: Awaitable[object]) -> float:
    started = time.monotonic()
    await work
    return time.monotonic() - started


async def _flood(port: int, tokens: list[str], uri: str, transport: str, reads: bool) -> list:
    """Send the reads, and take the replies or leave them unread. Returns the connections."""
    if transport == "HTTP":
        clients = [await Http.open(port, [tokens[n % len(tokens)]]) for n in range(READS)]
        for client in () if reads else clients:
            client.transport.pause_reading()

        async def read(client: Http) -> None:
            expect(len(await client.read(uri)), LARGE * 4 // 3)
            client.chunks = []
            await client.close()

        work = [asyncio.create_task(read(client)) for client in clients]
        for task in () if reads else work:
            asyncio.get_running_loop().call_later(1, task.cancel)
        await (asyncio.gather(*work) if reads else asyncio.sleep(3))
        return [client.transport for client in clients]
    sockets = [await Websocket.open(port, [token]) for token in tokens]
    for id in range(READS):
        client = sockets[id % len(sockets)]
        if not reads:
            client.socket.transport.pause_reading()
        await client.socket.send(orjson.dumps(request("resources/read", id, uri=uri)), text=True)

    async def receive(client: Websocket) -> None:
        for _ in range(READS // len(sockets)):
            expect(len((await client.receive())["result"]["contents"][0]["blob"]), LARGE * 4 // 3)

    await (asyncio.gather(*map(receive, sockets)) if reads else asyncio.sleep(3))
    return [client.socket.transport for client in sockets]


def replies(folder: Path) -> Rows:
    """Memory under many reads of a large file, and whether another caller still gets it."""
    from mcp_resources.core import conf

    (files := folder / "files").mkdir()
    (files / "large.bin").write_bytes(data := os.urandom(LARGE))
    harness.publish(
        [
            catalogues.entry("upload://large.bin", "upload", blob=base64.b64encode(data).decode()),
            catalogues.entry("file://{+path}", "directory", path=str(files)),
            catalogues.entry("small://text", text="small"),
        ]
    )
    other, *greedy = harness.tokens(9, "large")
    allowed = (conf.current().MAX_REPLY_BYTES + conf.current().CONTENT_CACHE_BYTES) / MIB

    async def trial(callers: int, uri: str, transport: str, reads: bool) -> list[list[str]]:
        name = f"{READS} reads of {uri}, {transport}, {callers} callers, replies "
        name += "taken" if reads else "left unread"
        with Server() as server:
            bystander = await Http.open(server.port, [other])
            await bystander.read("small://text")
            before = server.memory()
            with watching(server.memory, 0.005) as memory:
                held = await _flood(server.port, greedy[:callers], uri, transport, reads)
                wanted = uri if callers == 1 else "small://text"
                waited = await timed(asyncio.wait_for(bystander.read(wanted), 20))
            for each in held:
                each.abort()
            await bystander.close()
            await asyncio.sleep(0.1)
        rows = [at_most(f"{name}: growth", max(memory) - before, allowed, "MiB")]
        return rows if reads else [*rows, at_most(f"  another's read of {wanted}", waited, 2, "s")]

    for transport in ("websocket", "HTTP"):
        for callers, uri, reads in (
            (1, "upload://large.bin", True),
            (1, "upload://large.bin", False),
            (8, "upload://large.bin", False),
            (8, "file://large.bin", False),
        ):
            yield from asyncio.run(trial(callers, uri, transport, reads))


def connections(folder: Path) -> Rows:
    """On PostgreSQL, what others wait for while one caller's handlers run slow queries."""
    from django.contrib.auth import get_user_model
    from django.test import Client

    if harness.database() != "PostgreSQL":
        return
    harness.publish(catalogues.entry(f"query-{n}://{{seconds}}", "bench-query") for n in range(3))
    greedy, other = harness.tokens(2, "query")
    browser = Client()
    browser.force_login(get_user_model().objects.create_superuser("operator"))
    cookies = {"sessionid": browser.cookies["sessionid"].value}

    async def trial(server: Server) -> list[list[str]]:
        url = f"http://127.0.0.1:{server.port}"
        async with httpx2.AsyncClient(
            base_url=url, cookies=cookies, timeout=30, trust_env=False
        ) as web:

            async def get(path: str) -> None:
                expect((await web.get(path)).status_code, 200)

            async def first_read() -> None:
                await (client := await Http.open(server.port, [other])).read("query-2://0")
                await client.close()

            await get(admin := "/admin/mcp_resources/resource/")
            slow = await Websocket.open(server.port, [greedy])
            for id in range(20):
                message = request("resources/read", id, uri=f"query-{id % 2}://15")
                await slow.socket.send(orjson.dumps(message), text=True)
            await asyncio.sleep(2)
            waits = {
                "a new caller's read of a handler that queries": await timed(first_read()),
                "an admin page": await timed(get(admin)),
                "the readiness check": await timed(get("/mcp/health/ready")),
            }
        return [at_most(f"20 slow queries: {name}", wait, 1, "s") for name, wait in waits.items()]

    with Server() as server:
        yield from asyncio.run(trial(server))
        server.process.kill()


def imports(folder: Path) -> Rows:
    """How long another writer waits during a large import, and that no reader sees half of it."""
    from django.db import connection

    from mcp_resources.db.vendors import writing
    from mcp_resources.models import Entry

    count, file = 20_000, folder / "catalogue.json"
    file.write_bytes(orjson.dumps({"resources": list(catalogues.documents(range(count)))}))
    before = Entry.objects.count()

    def write() -> float:
        started = time.monotonic()
        with writing():
            added = Entry.objects.count() - before
        connection.close()
        expect(added in (0, count), True)
        return time.monotonic() - started

    with watching(write, 0.05) as waits:
        harness.manage("mcp_import", str(file), "--publish")
    expect(Entry.objects.filter(status="published").count() - before, count)
    yield at_most(f"a writer's longest wait while {count:,} entries import", max(waits), 2, "s")


def tagging(folder: Path) -> Rows:
    """The CPU time and memory of adding a tag to a large text, beyond those for a small one."""
    from django.contrib.auth import get_user_model
    from django.test.client import BOUNDARY, MULTIPART_CONTENT, Client, encode_multipart

    from mcp_resources.actions.entries import tags_and_access
    from mcp_resources.actions.permissions import SYSTEM
    from mcp_resources.actions.tokens import issue
    from mcp_resources.models import Entry
    from tests.support import admin_forms

    small, process = corpus.text(0), psutil.Process()
    large = small * (LARGE // len(small.encode()))
    texts = {"text://warm-up": small, "text://small": small, "text://large": large}
    harness.publish(catalogues.entry(uri, text=text) for uri, text in texts.items())
    operator = get_user_model().objects.create_superuser("tagger")
    token = issue(operator, scopes=["catalogue:manage"], user=SYSTEM)[1]
    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(operator)

    def by_action(entry: Entry, tag: str) -> Callable[[], object]:
        return partial(tags_and_access.tag, [entry], add=[tag], user=operator)

    def by_patch(entry: Entry, tag: str) -> Callable[[], object]:
        path, headers = f"/api/mcp/resources/{entry.pk}/", {"authorization": f"Bearer {token}"}
        return partial(client.patch, path, {"tags": [tag]}, "application/json", headers=headers)

    def by_form(entry: Entry, tag: str) -> Callable[[], object]:
        path = admin_forms.url(entry)
        body = encode_multipart(BOUNDARY, admin_forms.inputs(client.get(path)) | {"tags": tag})
        return partial(client.generic, "POST", path, body, MULTIPART_CONTENT)

    for tag, way in (("action", by_action), ("PATCH", by_patch), ("form", by_form)):
        costs = []
        for uri in texts:
            # As the admin's list loads it.
            add = way(entry := Entry.objects.defer("config").get(address=uri), tag)
            before, started = process.memory_info().rss, time.thread_time()
            with watching(lambda: process.memory_info().rss, 0.002) as memory:
                add()
            costs.append((time.thread_time() - started, max([before, *memory]) - before))
            expect(entry.tags.filter(name=tag).count(), 1)
        name = f"a tag on 30 MiB of text by the {tag}, beyond a small text's"
        yield at_most(f"{name}: CPU", costs[2][0] - costs[1][0], 0.25, "s")
        yield at_most(f"{name}: memory", (costs[2][1] - costs[1][1]) / MIB, 100, "MiB")


PARTS = {part.__name__: part for part in (replies, connections, imports, tagging)}


def main() -> None:
    with harness.scratch_site(MCP_DIRECTORY_ROOTS=tempfile.gettempdir()) as folder:
        rows = [row for name in sys.argv[1:] or PARTS for row in PARTS[name](folder)]
        harness.table(f"Isolation, on {harness.database()}", ["Measure", "Result", "Target"], rows)
    harness.finish()


if __name__ == "__main__":
    main()
