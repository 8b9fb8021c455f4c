"""How long a large folder takes to import, and how much handlers slow a site's start."""

import os
import resource
import subprocess
import sys
import time

from benchmarks import corpus, harness
from benchmarks.harness import at_most
from tests.support.servers import ROOT

FILES, STARTS = 10_000, 7


def start(settings: str) -> float:
    """The CPU time of a process that only sets Django up, in milliseconds."""
    environment = {**os.environ, "DJANGO_SETTINGS_MODULE": settings}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-c", "import django; django.setup()"]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def main() -> None:
    with harness.scratch_site() as folder:
        # Any key of MCP_RESOURCES would load part of pydantic in the site without handlers too.
        del os.environ["MCP_RATE_LIMIT"]
        rounds = [
            (start("benchmarks.app.settings"), start("project.settings")) for _ in range(STARTS)
        ]
        with_handlers, without = map(min, zip(*rounds, strict=True))
        (files := folder / "files").mkdir()
        for number in range(FILES):
            (files / f"{number}.md").write_text(corpus.text(number), encoding="utf-8")
        started = time.monotonic()
        harness.manage("mcp_import", str(files), "--uri-prefix", "docs://files/", "--publish")
        seconds = time.monotonic() - started
        rows = [
            at_most("handlers slow a site's start by", with_handlers - without, 100, "ms"),
            at_most(f"import, publish and index a folder of {FILES:,} files", seconds, 5, "s"),
        ]
        harness.table(f"Commands, on {harness.database()}", ["Measure", "Result", "Target"], rows)
    harness.finish()


if __name__ == "__main__":
    main()
