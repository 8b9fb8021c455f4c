"""How soon a commit that changes one of many files is live, from the start of ``mcp_sync``."""

import asyncio
import statistics
import time
from pathlib import Path

import uvloop

from benchmarks import catalogues, corpus, harness
from benchmarks.bundles import FILES, path
from benchmarks.harness import Server
from benchmarks.load import Http
from tests.support.git_servers import NAME, Repository, over_http

ROUNDS = 5
MAX_SECONDS = 3


def sync() -> None:
    from django.core.management import call_command

    call_command("mcp_sync", verbosity=0)


async def seconds_until_live(client: Http, uri: str, text: str) -> tuple[float, float]:
    """Wall and CPU time. The command runs in this process, so Python's start-up is left out."""
    started, cpu = time.perf_counter(), time.process_time()
    syncing = asyncio.create_task(asyncio.to_thread(sync))
    while text not in str(await client.read(uri)):
        if syncing.done():
            syncing.result()
        if time.perf_counter() > started + 120:
            raise TimeoutError("The commit never went live.")
        await asyncio.sleep(0.02)
    seconds = time.perf_counter() - started, time.process_time() - cpu
    await syncing
    return seconds


async def run(
    server: Server, repository: Repository, tokens: list[str]
) -> list[tuple[float, float]]:
    client, samples = await Http.open(server.port, tokens), []
    for number in range(ROUNDS):
        repository.commit({path(number): (text := f"Changed in round {number}")})
        samples.append(await seconds_until_live(client, f"file://{path(number)}", text))
    await client.close()
    return samples


def main() -> None:
    with harness.scratch_site(MCP_PRIVATE_HOSTS="127.0.0.1") as folder:
        repository = Repository(Path(folder, "git"))
        repository.commit({path(n): f"{n} {corpus.text(n % 100)[:300]}" for n in range(FILES)})
        with over_http(repository) as web:
            config = {"url": f"{web.url}/{NAME}", "onNewCommit": "publish"}
            harness.publish([catalogues.entry("file://{+path}", "git", **config)])
            tokens = harness.tokens()
            harness.manage("mcp_reindex")
            with Server() as server:
                samples, cpu = zip(*uvloop.run(run(server, repository, tokens)), strict=True)
    rows = [
        harness.at_most("live, median", statistics.median(samples), MAX_SECONDS, "s"),
        harness.at_most("live, slowest", max(samples), MAX_SECONDS, "s"),
        harness.at_most("the command's CPU, median", statistics.median(cpu), MAX_SECONDS, "s"),
        harness.at_most("largest later fetch", max(web.sent[1:]) / web.sent[0] * 100, 10, "%"),
    ]
    harness.table(f"One changed file of {FILES:,} in git", ["Work", "Result", "Target"], rows)
    harness.finish()


if __name__ == "__main__":
    main()
