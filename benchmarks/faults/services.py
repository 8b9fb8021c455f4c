"""A PostgreSQL and a Redis of our own, which can be stopped, and a small disk that can fill."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks import harness
from tests.support.databases import postgres_programs


@contextmanager
def small_disk() -> Iterator[Path]:
    """A folder that is a file system of its own, if this user may mount one."""
    with tempfile.TemporaryDirectory(prefix="mcp-faults-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=600m", "tmpfs", folder]
        mounted = subprocess.run(mount, capture_output=True).returncode == 0
        try:
            yield Path(folder)
        finally:
            if mounted:
                subprocess.run(["umount", folder], check=True)


@contextmanager
def filled(disk: Path) -> Iterator[None]:
    """Leave no room on a disk from ``small_disk``."""
    assert disk.is_mount()
    ballast = disk / "ballast"
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while file.write(bytes(2**20)):
            pass
    try:
        yield
    finally:
        ballast.unlink()


class Postgres:
    """A cluster with its default durability."""

    def __init__(self, disk: Path) -> None:
        self.port, self.data = harness.free_port(), disk / "postgres"
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        self.data.mkdir()
        if self.user:
            disk.chmod(0o755)
            shutil.chown(self.data, self.user)
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8")
        self.start()

    def start(self) -> None:
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c max_wal_size=128MB"
        self._run("pg_ctl", "-o", options, "-l", os.devnull, "start")

    def crash(self) -> None:
        """Stop with no checkpoint, so that the next start has to recover."""
        with suppress(subprocess.CalledProcessError):
            self._run("pg_ctl", "-m", "immediate", "stop")

    def _run(self, program: str, *arguments: str) -> None:
        command = [postgres_programs() / program, "-D", self.data, *arguments]
        quiet = subprocess.DEVNULL
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=quiet, stderr=quiet)


class Redis:
    def __init__(self) -> None:
        self.port = harness.free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.start()

    def start(self) -> None:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        time.sleep(0.3)

    def crash(self) -> None:
        self.process.kill()
        self.process.wait()
