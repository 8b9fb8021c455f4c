"""Each default limit, far over and just under, within caps on time and on the server's memory.

Far over comes first, since memory that a process has once had would hide its next growth.
"""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import uvloop

from benchmarks import harness
from benchmarks.harness import Server
from benchmarks.limits import trials
from benchmarks.limits.site import MIB, Site
from benchmarks.limits.trials import Trial

# Past this the server is killed, so that a limit that fails cannot take the machine with it.
FATAL_BYTES = 2048 * MIB


@contextmanager
def watching(server: Server) -> Iterator[list[int]]:
    """Sample the resident bytes of the server and of the processes that read its documents."""
    samples, over = [server.process.memory_info().rss], threading.Event()

    def watch() -> None:
        while not over.is_set():
            with suppress(psutil.NoSuchProcess):
                family = [server.process, *server.process.children()]
                for _ in range(25):
                    samples.append(sum(each.memory_info().rss for each in family))
                    over.wait(0.002)
                if samples[-1] > FATAL_BYTES:
                    for each in reversed(family):
                        each.kill()

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        over.set()
        thread.join()


async def attempt(trial: Trial, site: Site) -> tuple[str, float, bool]:
    """What the server answered, the seconds that it took, and whether that was right."""
    started = time.perf_counter()
    try:
        async with asyncio.timeout(trial.seconds):
            answer, right = await trial.run(site), True
    except Exception as error:
        answer, right = f"{error!r:.300}", False
    return answer, time.perf_counter() - started, right


def row(trial: Trial, answer: str, took: float, right: bool, growth: float = 0) -> list[str]:
    met = right and took <= trial.seconds and growth <= trial.mib
    return [
        *(trial.limit, trial.tried, answer, f"{took:.2f} of {trial.seconds:g}"),
        f"{growth:.0f} of {trial.mib}" if trial.mib else "",
        harness.verdict(f"{trial.limit}, {trial.tried}", met),
    ]


async def run(server: Server, site: Site) -> list[list[str]]:
    await site.warm_up()
    # These take half a minute, so they run beside the rest and have no figure for memory.
    slow = asyncio.gather(*(attempt(trial, site) for trial in trials.SLOW))
    rows = []
    for trial in trials.QUICK:
        with watching(server) as samples:
            outcome = await attempt(trial, site)
        rows.append(row(trial, *outcome, (max(samples) - samples[0]) / MIB))
    return rows + [row(trial, *each) for trial, each in zip(trials.SLOW, await slow, strict=True)]


def main() -> None:
    with TemporaryDirectory() as files, harness.scratch_site(MCP_DIRECTORY_ROOTS=files):
        site = Site(Path(files))
        # An empty variable counts as unset, which brings the default rate limit back.
        with Server(MCP_RATE_LIMIT="") as server:
            site.port = server.port
            rows = uvloop.run(run(server, site))
    header = ["Limit", "Tried", "Answer", "Seconds", "Peak growth, MiB", "Verdict"]
    harness.table("The default limits", header, rows)
    harness.finish()


if __name__ == "__main__":
    main()
