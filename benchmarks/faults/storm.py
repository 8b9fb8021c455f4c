"""Break things, one after another, under two servers in use. Then check what is left."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg

from benchmarks import catalogues, harness
from benchmarks.faults import services
from benchmarks.faults.actors import Cast
from benchmarks.harness import Server
from benchmarks.load import Failed, Http, Websocket, expect

ENTRIES = 4
IMPORTED = 300
BOUND_SECONDS = 1
BOUND_WITHOUT_DATABASE = 30
CALM_SECONDS = 4


class Storm:
    def __init__(
        self,
        disk: Path,
        postgres: services.Postgres,
        redis: services.Redis,
        cast: Cast,
        servers: list[Server],
    ) -> None:
        self.disk, self.postgres, self.redis = disk, postgres, redis
        self.cast, self.servers = cast, servers
        self.outages: list[tuple[float, float]] = []
        self.rows: list[list[str]] = []

    def query(self, sql: str, *values: object) -> list[Any]:
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(sql, values or None).fetchall()

    @property
    def database_url(self) -> str:
        from django.conf import settings

        return self.postgres.url.rpartition("/")[0] + "/" + settings.DATABASES["default"]["NAME"]

    def check(self, name: str, result: object, met: bool) -> None:
        self.rows.append([name, str(result), harness.verdict(name, met)])

    async def kill_midway(self, name: str, path: str, body: Any, made: str, whole: int) -> None:
        """Hold the counter, so that the change has written all else when its server dies."""
        self.cast.publishing.clear()
        await until(lambda: not self.cast.under_way)
        victim = self.servers[0]
        with psycopg.connect(self.database_url) as holder:
            holder.execute("SELECT * FROM mcp_resources_generation FOR UPDATE")
            request = asyncio.create_task(self.cast.request(victim.port, "POST", path, body))
            await until(lambda: self.query("SELECT 1 FROM pg_locks WHERE NOT granted"))
            victim.process.kill()
            victim.process.wait()
        expect(await request, None)
        self.cast.publishing.set()
        self.servers[0] = await asyncio.to_thread(Server(port=victim.port).__enter__)
        ((left,),) = self.query(made)
        await self.cast.insist("POST", path, body)
        ((then,),) = self.query(made)
        self.check(
            f"rows left by a killed {name}, and by its retry",
            f"{left}, {then}",
            (left, then) == (0, whole),
        )

    async def kill_during_a_publish(self) -> None:
        draft = await self.cast.request(
            self.servers[1].port, "POST", "resources/", catalogues.entry("once://a", text="a")
        )
        made = f"SELECT count(*) FROM mcp_resources_version WHERE entry_id = {draft['id']}"
        await self.kill_midway("publish", f"resources/{draft['id']}/publish/", None, made, 1)

    async def kill_during_an_import(self) -> None:
        file = {"resources": list(catalogues.documents(range(IMPORTED)))}
        count = "(SELECT count(*) FROM mcp_resources_{} WHERE name LIKE 'page-%')"
        made = f"SELECT {count.format('entry')} + {count.format('version')}"
        await self.kill_midway("import", "import/?publish=true", file, made, 2 * IMPORTED)

    async def restart_postgres(self) -> None:
        """Keep it down for longer than a process may trust its snapshot."""
        clients = [await Websocket.open(each.port, [self.cast.reader]) for each in self.servers]
        for client in clients:
            await client.read("steady://a")
        started = time.monotonic()
        await asyncio.to_thread(self.postgres.crash)
        await asyncio.sleep(BOUND_WITHOUT_DATABASE)
        served = [await serves(client) for client in clients]
        self.check("processes that serve after 30 s with no database", sum(served), not any(served))
        await asyncio.to_thread(self.postgres.start)
        back = time.monotonic()
        for client in clients:
            while not await serves(client) and time.monotonic() < back + 120:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        took = time.monotonic() - back
        self.check("the same sockets read again after", f"{took:.1f} s", took < 30)
        self.outages.append((started, time.monotonic()))

    async def restart_redis(self) -> None:
        self.redis.crash()
        await asyncio.sleep(2 * CALM_SECONDS)
        await asyncio.to_thread(self.redis.start)

    async def fill_the_disk(self) -> None:
        if not self.disk.is_mount():
            self.check("a full disk", "not tried: mounting a small one needs root", False)
            return
        before, started = self.cast.ledger.counts.copy(), time.monotonic()
        with services.filled(self.disk):
            await asyncio.sleep(3 * CALM_SECONDS)
        during = self.cast.ledger.counts - before
        refused, crashed = during["API status 503"], during["API status 500"]
        self.check(
            "answers of 503, and of 500, while the disk was full",
            f"{refused}, {crashed}",
            refused > 0 and not crashed,
        )
        try:
            self.query("SELECT 1")
        except psycopg.OperationalError:
            # PostgreSQL stops when its log cannot grow.
            await asyncio.to_thread(self.postgres.crash)
            await asyncio.to_thread(self.postgres.start)
            self.outages.append((started, time.monotonic()))

    async def hang_a_back_end(self) -> None:
        async def read(number: int) -> bool:
            client = await Http.open(self.servers[number % 2].port, [self.cast.reader])
            try:
                await client.read(f"hung://{number}")
            except Failed as error:
                return "time limit" in str(error)
            finally:
                await client.close()
            return False

        timed_out = sum(await asyncio.gather(*map(read, range(200))))
        self.check(
            "reads of a hung back end that got a clear error",
            f"{timed_out} of 200",
            timed_out == 200,
        )

    async def run(self, entries: dict[int, str]) -> None:
        cast, uris = self.cast, list(entries.values())
        cast.publishing.set()
        publishers = [asyncio.create_task(cast.publisher(*each)) for each in entries.items()]
        others = [
            *(cast.read(kind, port, uris) for kind in (Http, Websocket) for port in cast.ports),
            *(cast.subscribe(port, uri) for port in cast.ports for uri in uris),
        ]
        audience = asyncio.gather(*others)
        faults: list[Callable[[], Awaitable[None]]] = [
            self.kill_during_a_publish,
            self.kill_during_an_import,
            self.restart_postgres,
            self.restart_redis,
            self.fill_the_disk,
            self.hang_a_back_end,
        ]
        for fault in faults:
            await asyncio.sleep(CALM_SECONDS)
            print(fault.__name__.replace("_", " "), flush=True)
            await fault()
        cast.stopping = True
        await asyncio.wait_for(asyncio.gather(*publishers), 120)
        await asyncio.sleep(2)
        await self.audit(entries)
        audience.cancel()
        with suppress(asyncio.CancelledError):
            await audience
        counts = [[name, f"{count:,}", ""] for name, count in sorted(cast.ledger.counts.items())]
        harness.table(
            "Faults under two servers", ["Check", "Result", "Verdict"], self.rows + counts
        )

    async def audit(self, entries: dict[int, str]) -> None:
        ledger = self.cast.ledger
        first_line = "split_part(v.config ->> 'text', chr(10), 1)"
        kept = {name for (name,) in self.query(f"SELECT {first_line} FROM mcp_resources_version v")}
        lost = ledger.published.keys() - kept
        self.check("acknowledged publishes that were lost", len(lost), not lost)

        halves = self.query(
            """SELECT e.id FROM mcp_resources_entry e
            JOIN mcp_resources_version v ON v.entry_id = e.id
            WHERE e.live_id IS NULL OR v.id > e.live_id OR NOT EXISTS (
                SELECT FROM mcp_resources_event h
                WHERE h.entry_id = e.id AND h.action = 'published' AND h.detail = v.label)"""
        )
        self.check("half-published versions", len(halves), not halves)

        self.check("reads that got a torn or foreign text", ledger.wrong, not ledger.wrong)

        # A text that nobody read while it was live shows nothing about its end.
        ended = {name: at for name, at in ledger.ended.items() if name in ledger.last_read}
        seen = f"{len(ended)} of {len(ledger.ended)}"
        self.check("ended texts that had been read", seen, len(ended) > len(ledger.ended) / 2)
        late = {name: ledger.last_read[name] - at for name, at in ended.items()}
        cut_off = {
            name
            for name, at in ended.items()
            if any(start - BOUND_SECONDS <= at <= end for start, end in self.outages)
        }
        for label, names, bound in (
            ("", late.keys() - cut_off, BOUND_SECONDS),
            (", around a database outage", cut_off, BOUND_WITHOUT_DATABASE),
        ):
            if names:
                worst = max(0, *(late[name] for name in names))
                title = f"latest read of {len(names)} retired or hidden texts{label}"
                self.check(title, f"{worst:.2f} s", worst <= bound)

        live = dict(
            self.query(
                f"""SELECT e.address, {first_line} FROM mcp_resources_entry e
                JOIN mcp_resources_version v ON v.id = e.live_id
                WHERE e.kind = 'resource' AND e.status = 'published'"""
            )
        )
        for server in self.servers:
            client = await Http.open(server.port, [self.cast.reader])
            listed = (await client.call("resources/list"))["resources"]
            served = {e["uri"]: (await client.read(e["uri"])).partition("\n")[0] for e in listed}
            self.check(
                "a process serves what the database holds", f"{len(served)} entries", served == live
            )

        since = time.monotonic()
        for id in entries:
            await self.cast.insist("POST", f"resources/{id}/retire/")
        await asyncio.sleep(BOUND_SECONDS)
        told, all = (
            sum(at > since for at in ledger.heard.values()),
            len(entries) * len(self.servers),
        )
        self.check("subscribers who heard the last change", f"{told} of {all}", told == all)


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def serves(client: Websocket) -> bool:
    try:
        return await client.read("steady://a") == "steady"
    except Failed:
        return False
