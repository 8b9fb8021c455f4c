"""The ``search`` tool over 100,000 resources: ``python -m benchmarks.search [COUNT]``.

The text is the prose of Python's standard library, so words are as skewed as in real documents.
Each document also has words of its own, as names and numbers are. With ``MCP_SEARCH_MODEL``
set, it measures search by meaning too.
"""

import asyncio
import os
import random
import re
import statistics
import sys
import sysconfig
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.load import Websocket, expect
from benchmarks.scale import seconds_until_ready

COUNT = 100_000
BATCH = 10_000
DOCUMENT_BYTES = 2048
QUERIES = 40
WORDS_MS, MEANING_MS = 100, 200
WORDS_MIB = 400
EMBEDDED = 200
# One resource in a hundred is for everyone, and the rest are for this group.
GROUP = "everything"


def prose() -> list[str]:
    """The words of the standard library's docstrings, in order."""
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted(p for p in library.glob("**/*.py") if "site-packages" not in p.parts)
    sources = (p.read_text("utf-8", "ignore") for p in files if "test" not in p.parts)
    docstrings = (each for source in sources for each in re.findall(r'(?s)"""(.*?)"""', source))
    return [word for each in docstrings for word in each.split() if len(word) < 25]


def entries(words: list[str], numbers: range) -> Iterator[dict[str, Any]]:
    for number in numbers:
        rng = random.Random(number)

        def excerpt(length: int, rng: random.Random = rng) -> str:
            start = rng.randrange(len(words) - length)
            return " ".join(words[start : start + length])

        text = f"Case{number} of client{int(rng.paretovariate(0.3))}."
        while len(text) < DOCUMENT_BYTES:
            text += "\n\n" + excerpt(60)
        yield {
            "uri": f"docs://{number}",
            "name": f"document-{number}",
            "title": excerpt(5),
            "description": excerpt(15),
            "tags": [f"team-{number % 50}"],
            "access": {"visibility": "groups", "groups": [GROUP]} if number % 100 else {},
            "type": "text",
            "config": {"text": text[:DOCUMENT_BYTES]},
        }


def queries(words: list[str], count: int) -> dict[str, list[str]]:
    from mcp_resources.search.engine.stop_words import BY_LANGUAGE

    rng = random.Random(0)
    counts = Counter(word.lower() for word in words if word.isalpha())
    ranked = [word for word, _ in counts.most_common()]
    common = [word for word in ranked[:200] if word not in BY_LANGUAGE["en"].split()]

    def phrase(length: int) -> str:
        start = rng.randrange(len(words) - length)
        return " ".join(words[start : start + length])

    return {
        "the commonest words": ranked[:QUERIES],
        "three common words": [" ".join(rng.sample(common[:30], 3)) for _ in range(QUERIES)],
        "a middling word": rng.sample(ranked[200:2000], QUERIES),
        "a word of one document": [f"case{rng.randrange(0, count, 100)}" for _ in range(QUERIES)],
        "a phrase of eight words": [phrase(8) for _ in range(QUERIES)],
        "a phrase with a misspelt word": [f"{phrase(8)} dictoinary" for _ in range(QUERIES)],
        "a question of forty words": [phrase(40) for _ in range(QUERIES)],
    }


def fill(words: list[str], count: int) -> list[tuple[float, float]]:
    """Publish the resources. Returns the seconds and the CPU that each batch's indexing took."""
    from django.contrib.auth.models import Group
    from django.db import transaction

    Group.objects.create(name=GROUP)
    costs = []
    for start in range(0, count, BATCH):
        # Entries are indexed on commit, so what follows the first callback is the index's share.
        with transaction.atomic():
            transaction.on_commit(lambda: costs.append((time.perf_counter(), time.process_time())))
            harness.publish(entries(words, range(start, min(start + BATCH, count))))
        seconds, cpu = costs.pop()
        costs.append((time.perf_counter() - seconds, time.process_time() - cpu))
    return costs


def embed(model: str) -> None:
    """Embed a few passages, and lend their vectors to the rest. All would take over an hour."""
    from django.db import transaction
    from django.test import override_settings

    from mcp_resources import search
    from mcp_resources.models import SearchPassage

    with override_settings(MCP_RESOURCES={"SEARCH_MODEL": model}):
        list(islice(search.reindex(), EMBEDDED))
    done = SearchPassage.objects.exclude(embedded_by="").values("embedded_by", "vectors")[:EMBEDDED]
    ids = list(SearchPassage.objects.values_list("pk", flat=True))
    with transaction.atomic():
        for number, fields in enumerate(list(done)):
            SearchPassage.objects.filter(pk__in=ids[number::EMBEDDED]).update(**fields)


async def measure(
    server: harness.Server, token: str, asked: list[str], narrow: bool
) -> tuple[list[float], float, int]:
    """Each query's milliseconds, the server's CPU per query, and how many found something."""
    client = await Websocket.open(server.port, [token])
    await client.call("tools/call", name="search", arguments={"query": "warm"})
    times, answered, cpu = [], 0, server.cpu()
    for query in asked:
        started = time.perf_counter()
        result = await client.call("tools/call", name="search", arguments={"query": query})
        times.append((time.perf_counter() - started) * 1000)
        numbers = [int(r["id"][len("docs://") :]) for r in result["structuredContent"]["results"]]
        answered += bool(numbers)
        if narrow:
            expect([number for number in numbers if number % 100], [])
        if re.fullmatch(r"case\d+", query):
            expect(numbers[:1], [int(query[len("case") :])])
    cpu = (server.cpu() - cpu) * 1000 / len(asked)
    await client.close()
    return times, cpu, answered


def report(
    kinds: dict[str, list[str]], callers: dict[str, str], count: int, model: str = ""
) -> None:
    by, target = ("meaning", MEANING_MS) if model else ("words", WORDS_MS)
    rows = []
    with harness.Server(MCP_SEARCH_MODEL=model) as server:
        seconds_until_ready(server)
        asyncio.run(measure(server, callers["all"], ["first"], False))
        first = time.monotonic() - server.started
        for kind, asked in kinds.items():
            for sees, token in callers.items():
                times, cpu, answered = asyncio.run(measure(server, token, asked, sees != "all"))
                p95 = statistics.quantiles(times, n=20)[-1]
                figures = (f"{each:.1f}" for each in (statistics.median(times), p95, cpu))
                # A search that finds nothing would be quick too.
                met = harness.verdict(f"{kind}, {sees}, by {by}", answered > 0 and p95 < target)
                rows.append((kind, sees, f"{answered}/{len(asked)}", *figures, met))
        memory = server.memory()
    harness.table(
        f"Search by {by} over {count:,} resources on {harness.database()}, in milliseconds",
        ("Query", "Sees", "Answered", "Median", "p95", "Server CPU", f"p95 < {target}"),
        rows,
    )
    met = "" if model else f", of {WORDS_MIB}: {harness.verdict('memory', memory <= WORDS_MIB)}"
    print(f"\nThe first answer came {first:.1f} s after the start. Memory: {memory:.0f} MiB{met}.")


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else COUNT
    words, model = prose(), os.environ.pop("MCP_SEARCH_MODEL", "")
    with harness.scratch_site():
        from django.contrib.auth.models import Group, User
        from django.db import connection

        costs = fill(words, count)
        harness.table(
            f"Indexing on {connection.vendor}, in seconds per {min(count, BATCH):,} entries",
            ("Batch", "Elapsed", "CPU in Python's process"),
            [
                (n, f"{costs[i][0]:.1f}", f"{costs[i][1]:.1f}")
                for n, i in (("first", 0), ("last", -1))
            ],
        )
        callers = {"all": harness.tokens(1, "wide")[0], "1%": harness.tokens(1, "narrow")[0]}
        User.objects.get(username="wide-0").groups.add(Group.objects.get(name=GROUP))
        report(queries(words, count), callers, count)
        if model:
            embed(model)
            report(queries(words, count), callers, count, model)
    harness.finish()


if __name__ == "__main__":
    main()
