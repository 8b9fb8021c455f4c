"""Every type beside a bare call of its library, a large folder, and a back end that hangs."""

import asyncio
import base64
import ftplib
import json
import logging
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Any

import asyncssh
import httpx2
import mcp
import orjson
import uvloop

from benchmarks import catalogues, corpus, harness
from benchmarks.harness import Server
from benchmarks.load import META, Client, Http, Sample, Websocket, expect, measure
from tests.support import file_servers, upstreams, web

TEXT = corpus.text("back end")
FILES = 50_000
STUCK = 200
REPEATS = 200


async def milliseconds(call: Callable[[], Any]) -> float:
    """The median time of a call that must give ``TEXT``, as text, as bytes or inside JSON."""
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        result = call()
        result = await result if asyncio.iscoroutine(result) else result
        times.append((time.perf_counter() - started) * 1000)
        text = result.decode() if isinstance(result, bytes) else result
        expect(text == TEXT or orjson.dumps(TEXT).decode() in text, True)
    return statistics.median(times)


class BackEnds:
    """One real server of each kind, all holding the same document."""

    def __init__(self, stack: ExitStack) -> None:
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.small = self.root / "small"
        self.small.mkdir()
        (self.small / "page.md").write_text(TEXT, encoding="utf-8")
        self.ftp = stack.enter_context(file_servers.ftp_server(self.small)).connection
        self.sftp = stack.enter_context(file_servers.sftp_server(self.small)).connection
        self.storage, self.s3 = stack.enter_context(file_servers.s3_server())
        self.s3.put_object(Bucket="files", Key="page.md", Body=TEXT.encode())
        markdown = {"Content-Type": "text/markdown; charset=utf-8"}
        self.web = stack.enter_context(
            web.web_server({"/page.md": web.Reply(TEXT.encode(), headers=markdown)})
        )
        self.upstream = stack.enter_context(upstreams.upstream_server())
        self.upstream.contents["docs://page.md"] = TEXT
        self.silent = stack.enter_context(file_servers.silent_server())
        self.sqlite = sqlite3.connect(self.root / "warehouse.sqlite3")
        self.sqlite.execute("CREATE TABLE pages AS SELECT 'page.md' AS name, ? AS body", [TEXT])
        self.sqlite.commit()

    def environment(self) -> dict[str, str]:
        return {
            "MCP_PRIVATE_HOSTS": "127.0.0.1",
            "MCP_DIRECTORY_ROOTS": str(self.root),
            "MCP_STORAGES": "objects",
            "MCP_MODELS": json.dumps({"app.Page": ["name", "body"]}),
            "MCP_DATABASE_WAREHOUSE_URL": f"sqlite:///{self.root / 'warehouse.sqlite3'}",
            "BENCH_STORAGE": json.dumps(self.storage),
        }

    def publish(self) -> None:
        """For each type, ``cold-TYPE://page.md`` and ``cached-TYPE://page.md``."""
        from benchmarks.app.models import Page
        from mcp_resources.actions import connections
        from mcp_resources.actions.permissions import SYSTEM

        Page.objects.create(name="page.md", body=TEXT)
        up = {"name": "up", "scheme": "http", "host": "127.0.0.1", "path": "/mcp"}
        for spec in (self.ftp, self.sftp, up | {"port": self.upstream.port}):
            connections.save(spec, user=SYSTEM)
        query = "SELECT body FROM pages WHERE name = %(name)s"
        types: dict[str, tuple[str, dict[str, Any]]] = {
            "text": ("{name}", {"text": TEXT}),
            "upload": ("{name}", {"blob": base64.b64encode(TEXT.encode()).decode()}),
            "directory": ("{+path}", {"path": str(self.small)}),
            "storage": ("{+path}", {"storage": "objects"}),
            "ftp": ("{+path}", {"connection": self.ftp["name"]}),
            "sftp": ("{+path}", {"connection": self.sftp["name"]}),
            "http": ("{name}", {"url": self.web.url + "/{name}"}),
            "model": ("{name}", {"model": "app.Page"}),
            "sql": ("{name}", {"database": "warehouse", "query": query}),
            "mcp": ("{+uri}", {"connection": "up"}),
        }
        self.types = list(types)
        harness.publish(
            catalogues.entry(f"{mode}-{type}://{variable}", type, **config) | extra
            for type, (variable, config) in types.items()
            for mode, extra in (("cold", {}), ("cached", {"cache": {"serverTtlMs": 600_000}}))
        )
        # Publishing checks the folder, so the server hangs only afterwards.
        hung = connections.save(self.ftp | {"name": "hung"}, user=SYSTEM)
        harness.publish([catalogues.entry("hung://{+path}", "ftp", connection="hung")])
        connections.save(self.ftp | {"name": "hung", "port": self.silent}, hung, user=SYSTEM)

    async def bare(self, stack: AsyncExitStack) -> dict[str, Callable[[], Any]]:
        """The least that each library does to fetch the document, on a link that is open."""
        from benchmarks.app.models import Page

        ftp = stack.enter_context(ftplib.FTP())
        ftp.connect(self.ftp["host"], self.ftp["port"])
        ftp.login(self.ftp["username"], self.ftp["secret"])
        ssh = await stack.enter_async_context(
            asyncssh.connect(
                self.sftp["host"],
                self.sftp["port"],
                username=self.sftp["username"],
                password=self.sftp["secret"],
                known_hosts=([asyncssh.import_public_key(self.sftp["hostKey"])], [], []),
                config=None,
                client_keys=None,
                agent_path=None,
            )
        )
        sftp = await stack.enter_async_context(ssh.start_sftp_client())
        http = stack.enter_context(httpx2.Client(trust_env=False))
        upstream = await stack.enter_async_context(
            mcp.Client(f"http://127.0.0.1:{self.upstream.port}/mcp", cache=None)
        )
        rows = Page.objects.values_list("body", flat=True)

        def over_ftp() -> bytes:
            chunks: list[bytes] = []
            ftp.retrbinary("RETR page.md", chunks.append)
            return b"".join(chunks)

        async def over_sftp() -> Any:
            async with sftp.open(f"{self.sftp['path']}/page.md", "rb") as file:
                return await file.read()

        async def over_mcp() -> Any:
            return (await upstream.read_resource("docs://page.md")).contents[0].text

        return {
            "directory": (self.small / "page.md").read_bytes,
            "storage": lambda: self.s3.get_object(Bucket="files", Key="page.md")["Body"].read(),
            "ftp": over_ftp,
            "sftp": over_sftp,
            "http": lambda: http.get(self.web.url + "/page.md").content,
            "model": lambda: rows.aget(name="page.md"),
            "sql": lambda: self.sqlite.execute("SELECT body FROM pages").fetchone()[0],
            "mcp": over_mcp,
        }


async def each_type(ends: BackEnds, server: Server, token: str) -> None:
    client, rows = await Http.open(server.port, [token]), []
    async with AsyncExitStack() as stack:
        bare = await ends.bare(stack)
        for type in ends.types:
            name = "docs://page.md" if type == "mcp" else "page.md"
            calls = [
                lambda uri=f"{mode}-{type}://{name}": client.read(uri)
                for mode in ("cold", "cached")
            ]
            times = [f"{await milliseconds(call):.2f}" for call in (*calls, bare.get(type)) if call]
            rows.append([type, *times, ""][:4])
    harness.table(
        "One read of 2 KiB on an open link, median ms",
        ["Type", "Uncached", "Cached", "Bare library"],
        rows,
    )


async def with_a_hung_back_end(server: Server, token: str) -> None:
    async def speeds() -> dict[str, float]:
        found = {}
        for type in ("text", "sftp", "ftp"):

            async def work(
                client: Client, serial: int, uri: str = f"cold-{type}://page.md"
            ) -> None:
                expect(await client.read(uri), TEXT)

            samples = [await measure(server, work, [token], connections=4) for _ in range(3)]
            found[type] = Sample.median(samples).rate
        return found

    before = await speeds()
    sockets = [await Websocket.open(server.port, [token]) for _ in range(STUCK // 50)]
    for number in range(STUCK):
        params = {"uri": f"hung://{number}.md", "_meta": META}
        request = {"jsonrpc": "2.0", "id": number, "method": "resources/read", "params": params}
        await sockets[number % len(sockets)].socket.send(orjson.dumps(request), text=True)
    during = await speeds()
    # A reply before this one would mean that the reads were not stuck all along.
    for socket in sockets:
        await socket.call("server/discover")
        await socket.close()
    harness.table(
        f"With {STUCK} reads stuck on a hung FTP server",
        ["Reads a second", "Slower by", "Target"],
        (
            harness.at_most(
                f"{type}: {before[type]:,.0f}, then {rate:,.0f}", before[type] / rate, 1.25, "x"
            )
            for type, rate in during.items()
        ),
    )


async def large_folder(ends: BackEnds, server: Server, token: str) -> None:
    for number in range(FILES):
        folder = ends.root / "large" / str(number % 200)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.md").write_text(str(number))
    entry = catalogues.entry("large://{+path}", "directory", path=str(ends.root / "large"))
    await asyncio.to_thread(harness.publish, [entry])
    await asyncio.sleep(0.5)
    client, slowest = await Http.open(server.port, [token]), 0.0

    async def listed() -> int:
        nonlocal slowest
        count, page = 0, {"nextCursor": None}
        while "nextCursor" in page:
            started = time.perf_counter()
            page = await client.call("resources/list", cursor=page["nextCursor"])
            slowest = max(slowest, time.perf_counter() - started)
            count += sum(each["uri"].startswith("large:") for each in page["resources"])
        return count

    started = time.perf_counter()
    while await listed() < FILES:
        expect(time.perf_counter() < started + 60, True)
        await asyncio.sleep(0.1)
    whole, started = time.perf_counter() - started, time.perf_counter()
    expect(await client.read("large://199/49999.md"), "49999")
    read = time.perf_counter() - started
    harness.table(
        f"A folder of {FILES:,} files",
        ["Measure", "Result"],
        [
            ["from the first list to the last page", f"{whole:.1f} s"],
            ["the slowest page", f"{slowest * 1000:.0f} ms"],
            ["one read", f"{read * 1000:.1f} ms"],
        ],
    )


def main() -> None:
    logging.disable(logging.INFO)
    with ExitStack() as stack:
        ends = BackEnds(stack)
        stack.enter_context(harness.scratch_site(**ends.environment()))
        (token,) = harness.tokens()
        ends.publish()
        server = stack.enter_context(Server())
        uvloop.run(each_type(ends, server, token))
        uvloop.run(with_a_hung_back_end(server, token))
        # Last, since its listing goes on in the background and would slow what follows.
        uvloop.run(large_folder(ends, server, token))
    harness.finish()


if __name__ == "__main__":
    main()
