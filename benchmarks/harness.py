"""A scratch site, server processes, and the table that results are printed in."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import urlsplit

import psutil

from tests.support.servers import ROOT, free_port

OURS = "project.asgi:application"

_failures: list[str] = []


@contextmanager
def scratch_site(**environment: str) -> Iterator[Path]:
    """Set Django up on an empty database: SQLite, or a new one on DATABASE_URL's server.

    Servers started meanwhile use it too. Django can be set up only once in a process.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mcp-bench-")))
        if url := os.environ.get("DATABASE_URL"):
            os.environ["DATABASE_URL"] = stack.enter_context(_scratch_database(url))
        os.environ.update(
            DATA_DIR=str(folder),
            DJANGO_SETTINGS_MODULE="benchmarks.app.settings",
            # The limit is still counted. One caller here sends more than any real one may.
            MCP_RATE_LIMIT="1000000",
            **environment,
        )
        import django
        from django.core.management import call_command
        from django.db import connections

        django.setup()
        stack.callback(connections.close_all)
        call_command("migrate", run_syncdb=True, verbosity=0)
        yield folder


@contextmanager
def _scratch_database(url: str) -> Iterator[str]:
    import psycopg

    name = f"mcp_bench_{secrets.token_hex(4)}"
    parts = urlsplit(url)

    def execute(sql: str) -> None:
        with psycopg.connect(url, dbname="postgres", autocommit=True) as server:
            server.execute(sql)

    execute(f"CREATE DATABASE {name}")
    try:
        yield parts._replace(path=f"/{name}").geturl()
    finally:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


def publish(entries: Iterable[dict[str, Any]]) -> None:
    """Add and publish entries in the catalogue file's shape."""
    from mcp_resources.actions import validation
    from mcp_resources.actions.entries import drafts, publish_checks, publishing
    from mcp_resources.actions.permissions import SYSTEM
    from mcp_resources.models import Entry

    specs = [(Entry(), validation.validate_entry(data)) for data in entries]
    drafts.write_drafts(specs, user=SYSTEM)
    prepared = {
        entry: publish_checks.prepare(spec.definition, user=SYSTEM) for entry, spec in specs
    }
    publishing.write_versions(prepared, user=SYSTEM)


def tokens(count: int = 1, prefix: str = "reader", scopes: Sequence[str] = ()) -> list[str]:
    """A token for each of this many new users."""
    from django.contrib.auth import get_user_model

    from mcp_resources.actions.permissions import SYSTEM
    from mcp_resources.actions.tokens import issue

    users = (get_user_model().objects.create_user(f"{prefix}-{n}") for n in range(count))
    return [issue(user, scopes=scopes, user=SYSTEM)[1] for user in users]


def database() -> str:
    """The name of the scratch site's kind of database."""
    from django.db import connection

    return connection.display_name


def manage(*arguments: str, **environment: str) -> str:
    """Run a management command as a user would, and return what it printed."""
    command, env = [sys.executable, "manage.py", *arguments], {**os.environ, **environment}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(f"{arguments[0]} failed: {done.stderr}")
    return done.stdout


class Server:
    """One uvicorn worker on loopback. Every server gets the same options."""

    log: IO[str] | None = None

    def __init__(self, application: str = OURS, port: int = 0, **environment: str) -> None:
        self.port = port or free_port()
        self.started = time.monotonic()
        self.process = psutil.Popen(
            [
                *(sys.executable, "-m", "uvicorn", application, "--port", str(self.port)),
                *("--no-access-log", "--log-level", "warning", "--ws-per-message-deflate", "false"),
                *("--no-proxy-headers", "--no-server-header"),
                *("--timeout-graceful-shutdown", "3", "--timeout-keep-alive", "600"),
                *(() if application == OURS else ("--factory",)),
            ],
            cwd=ROOT,
            env={**os.environ, **environment},
            stderr=self.log,
        )

    def __enter__(self) -> Self:
        while self.process.poll() is None and time.monotonic() < self.started + 180:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.02)
        self.__exit__()
        raise RuntimeError("The server did not start.")

    def __exit__(self, *exception: object) -> None:
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(15)
            except (psutil.TimeoutExpired, subprocess.TimeoutExpired):
                self.process.kill()

    def cpu(self) -> float:
        """Seconds of user and system time so far, on all threads."""
        return float(sum(self.process.cpu_times()[:2]))

    def memory(self) -> float:
        """Resident memory in MiB."""
        return float(self.process.memory_info().rss / 2**20)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n## {title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)


def verdict(name: str, met: bool) -> str:
    """A table cell that says whether a target was met. A miss also sets the exit status."""
    if not met:
        _failures.append(name)
    return "met" if met else "MISSED"


def at_most(name: str, result: float, limit: float, unit: str) -> list[str]:
    """A table row for a result that has a limit."""
    shown = f"{result:,.0f}" if result >= 20 else f"{result:.2f}"
    return [name, f"{shown} {unit}", f"{limit:,g} {unit}: {verdict(name, result <= limit)}"]


def finish() -> None:
    """Exit, with a failure if any target was missed."""
    if _failures:
        print(f"\nMissed: {'; '.join(_failures)}")
    sys.exit(bool(_failures))
