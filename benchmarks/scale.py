"""A catalogue of 100,000 resources and 10,000 templates, beside one of 1,000 and 100."""

import asyncio
import json
import math
import statistics
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import uvloop

from benchmarks import catalogues, corpus, harness
from benchmarks.harness import Server
from benchmarks.load import Client, Http, Sample, Work, expect, measure

RESOURCES, TEMPLATES = 100_000, 10_000
PAGES = [
    "/admin/mcp_resources/resource/",
    "/api/mcp/resources/",
    "/api/mcp/resources/?hasUnpublishedChanges=true",
    "/api/mcp/resources/?tag=part-7&status=published",
]


def timed_import(folder: Path, entries: Iterable[dict[str, Any]], **environment: str) -> float:
    """Seconds that ``mcp_import --publish`` takes, the interpreter's start included."""
    listed = list(entries)
    members = {"resources": "uri", "resourceTemplates": "uriTemplate"}
    file = folder / "catalogue.json"
    document = {name: [each for each in listed if key in each] for name, key in members.items()}
    file.write_text(json.dumps(document), encoding="utf-8")
    started = time.perf_counter()
    harness.manage("mcp_import", str(file), "--publish", **environment)
    return time.perf_counter() - started


def seconds_until_ready(server: Server) -> float:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while time.monotonic() < server.started + 120:
        with suppress(OSError), opener.open(f"http://127.0.0.1:{server.port}/mcp/health/ready"):
            return time.monotonic() - server.started
        time.sleep(0.02)
    raise RuntimeError("The server never got ready.")


def reads(numbers: range) -> Work:
    texts = {number: corpus.text(number) for number in numbers}

    async def work(client: Client, serial: int) -> None:
        number = numbers[serial * 7 % len(numbers)]
        expect(await client.read(corpus.document_uri(number)), texts[number])

    return work


def template_reads(numbers: range) -> Work:
    async def work(client: Client, serial: int) -> None:
        name = f"key-{serial}"
        uri = corpus.template(numbers[serial * 7 % len(numbers)]).format(name=name)
        expect(await client.read(uri), corpus.page(name))

    return work


async def compare(small: Server, large: Server, tokens: dict[Server, str]) -> list[list[str]]:
    """Reads of as many different entries on each, spread over the whole of the large one."""
    works = {
        ("read", small): reads(range(corpus.DOCUMENTS)),
        ("read", large): reads(range(0, RESOURCES, RESOURCES // corpus.DOCUMENTS)),
        ("template read", small): template_reads(range(corpus.TEMPLATES)),
        ("template read", large): template_reads(
            range(0, TEMPLATES, TEMPLATES // corpus.TEMPLATES)
        ),
    }
    samples = defaultdict(list)
    for _ in range(8):
        for (name, server), work in works.items():
            samples[name, server].append(await measure(server, work, [tokens[server]]))
    cpu = {key: Sample.median(each[1:]).cpu for key, each in samples.items()}
    return [
        harness.at_most(
            f"{name}: {cpu[name, large]:.0f} µs against {cpu[name, small]:.0f} µs at 1,000",
            cpu[name, large] / cpu[name, small],
            1.2,
            "x",
        )
        for name in ("read", "template read")
    ]


async def read_everything(server: Server, token: str) -> None:
    """Fill the caches as far as they go."""
    clients = [await Http.open(server.port, [token]) for _ in range(16)]

    async def share(start: int) -> None:
        for number in range(start, RESOURCES, len(clients)):
            expect(await clients[start].read(corpus.document_uri(number)), corpus.text(number))

    await asyncio.gather(*map(share, range(len(clients))))
    listed, page = 0, {"nextCursor": None}
    while "nextCursor" in page:
        page = await clients[0].call("resources/list", cursor=page["nextCursor"])
        listed += len(page["resources"])
    expect(listed, RESOURCES)


async def longest_read_during_publishes(server: Server, token: str) -> float:
    client, longest, work = await Http.open(server.port, [token]), 0.0, reads(range(1))
    for number in range(5):
        entry = catalogues.entry(f"docs://late/{number}", text="late")
        publishing = asyncio.create_task(asyncio.to_thread(harness.publish, [entry]))
        until = math.inf
        while (before := time.perf_counter()) < until:
            await work(client, 0)
            longest = max(longest, time.perf_counter() - before)
            if publishing.done():
                until = min(until, before + 1)
        await publishing
        expect(await client.read(entry["uri"]), "late")
    return longest * 1000


def page_times(server: Server) -> list[list[str]]:
    """The admin's and the API's lists, as a signed-in operator asks for them."""
    from django.contrib.auth import get_user_model
    from django.test import Client as Browser

    (token,) = harness.tokens(1, "operator", ["catalogue:manage"])
    operators = get_user_model().objects.filter(username="operator-0")
    operators.update(is_superuser=True, is_staff=True)
    browser = Browser()
    browser.force_login(operators.get())
    cookie = {"Cookie": f"sessionid={browser.cookies['sessionid'].value}"}
    bearer, rows = {"Authorization": f"Bearer {token}"}, []
    with httpx2.Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False) as web:
        for path in PAGES:
            headers = bearer if path.startswith("/api") else cookie
            replies = [web.get(path, headers=headers).raise_for_status() for _ in range(5)]
            took = statistics.median(reply.elapsed.total_seconds() for reply in replies)
            rows.append(harness.at_most(f"GET {path}", took * 1000, 300, "ms"))
    return rows


def main() -> None:
    with harness.scratch_site() as folder:
        # The small catalogue is always on SQLite. A warm read makes no query.
        apart = {"DATA_DIR": str(folder / "small"), "DATABASE_URL": ""}
        harness.manage("migrate", **apart)
        harness.manage(
            "createsuperuser", "--noinput", "--username=r", "--email=r@example.org", **apart
        )
        small_token = harness.manage("mcp_token", "create", "r", **apart).strip()
        few = (*catalogues.documents(range(1000)), *catalogues.templates(range(100)))
        timed_import(folder, few, **apart)

        first = timed_import(folder, catalogues.documents(range(10_000)))
        rest = (
            *catalogues.documents(range(10_000, RESOURCES)),
            *catalogues.templates(range(TEMPLATES)),
        )
        second = timed_import(folder, rest)
        rows = [
            harness.at_most("import and publish 10,000 entries", first, 10, "s"),
            harness.at_most(
                f"100,000 more, in {second / first:.1f} times as long", second, 100, "s"
            ),
        ]
        (token,) = harness.tokens()
        with Server() as large:
            rows.append(harness.at_most("ready", seconds_until_ready(large), 5, "s"))
            rows.append(harness.at_most("memory when ready", large.memory(), 400, "MiB"))
            with Server(**apart) as small:
                rows += uvloop.run(compare(small, large, {small: small_token, large: token}))
            uvloop.run(read_everything(large, token))
            rows.append(harness.at_most("memory, all listed and read", large.memory(), 400, "MiB"))
            longest = uvloop.run(longest_read_during_publishes(large, token))
            rows.append(harness.at_most("longest read during five publishes", longest, 100, "ms"))
            rows += page_times(large)
        title = f"{RESOURCES:,} resources and {TEMPLATES:,} templates on {harness.database()}"
        harness.table(title, ["Measure", "Result", "Target"], rows)
    harness.finish()


if __name__ == "__main__":
    main()
