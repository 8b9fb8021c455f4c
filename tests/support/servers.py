"""Real servers for tests: one on a thread of this process, and more as processes."""

import asyncio
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import httpx2
import uvicorn
from django.db import connection

ROOT = Path(__file__).resolve().parents[2]


def free_port():
    """A port below those of outgoing connections, so none takes it while a server starts."""
    while True:
        port = 15_000 + secrets.randbelow(15_000)
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port


def eventually(condition, seconds=20):
    """The first true value of ``condition()``. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class ThreadServer:
    """The site under uvicorn in this process, so it sees a test's settings and handlers."""

    def __init__(self):
        from project.asgi import application

        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        config = uvicorn.Config(
            application, log_config=None, lifespan="off", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self.loop = asyncio.new_event_loop()
        work = self._server.serve([listener])
        self._thread = threading.Thread(
            target=self.loop.run_until_complete, args=[work], daemon=True
        )
        self._thread.start()
        eventually(lambda: self._server.started)

    def run(self, coroutine):
        """Run a coroutine on the server's event loop, and return its result."""
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(30)

    def reset(self):
        """Drop the snapshot and all else that the process holds, as a restart would."""
        from mcp_resources.server import runtime

        self.run(runtime.stop_runtime())
        # A restart would end these daemons. Left running, they would write into the next test.
        for thread in threading.enumerate():
            if thread.name in ("mcp-indexing", "mcp-sync"):
                thread.join(10)

    def stop(self):
        self._server.should_exit = True
        self._thread.join(10)


def site_environment(**extra):
    """The environment in which another process runs the site on the test database."""
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        url = f"sqlite:///{database['NAME']}"
    else:
        user = f"{quote(database['USER'])}:{quote(database['PASSWORD'] or '')}"
        url = f"postgres://{user}@{database['HOST']}:{database['PORT']}/{database['NAME']}"
    base = {"DATABASE_URL": url, "DJANGO_SETTINGS_MODULE": "project.settings"}
    return {**os.environ, **base, **extra}


class ProcessServer:
    """The site as a process of its own. Use it as a context manager."""

    def __init__(
        self, server="uvicorn", application="project.asgi:application", options=(), **environment
    ):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        quiet = ["--log-level", "warning"] if server == "uvicorn" else ["--verbosity", "0"]
        command = [sys.executable, "-m", server, "--port", str(self.port), *quiet, *options]
        command.append(application)
        self.process = subprocess.Popen(command, cwd=ROOT, env=site_environment(**environment))

    def __enter__(self):
        try:
            eventually(self._is_ready, 60)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, "the server exited"
        try:
            return httpx2.get(f"{self.url}/mcp/health/ready", verify=False).status_code == 200
        except httpx2.TransportError:
            return False
