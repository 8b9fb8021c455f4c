"""A process whose database goes away and comes back."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2
import pytest
from django.db import connection

from mcp_resources.models import Generation
from tests.support.catalogue import publish, token
from tests.support.clients import RpcFailure
from tests.support.servers import eventually, site_environment


class CutLine:
    """A TCP proxy in front of PostgreSQL. Cutting it is what a restart looks like."""

    def __init__(self):
        host, port = connection.settings_dict["HOST"], connection.settings_dict["PORT"]
        self._database = (host, int(port or 5432))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets, self._is_cut = [], False
        ours = f"@127.0.0.1:{self._listener.getsockname()[1]}/"
        self.url = site_environment()["DATABASE_URL"].replace(f"@{host}:{port}/", ours)
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def outage(self):
        self._is_cut = True
        while self._sockets:
            _hang_up(self._sockets.pop())
        yield
        self._is_cut = False

    def close(self):
        with self.outage():
            _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                if self._is_cut:
                    client.close()
                    continue
                pair = [client, socket.create_connection(self._database)]
                self._sockets += pair
                for ends in (pair, pair[::-1]):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=_pump, args=ends, daemon=True).start()


class HiddenTable:
    """SQLite has no server to restart, but its queries can be made to fail."""

    def __init__(self):
        self.url = site_environment()["DATABASE_URL"]

    @contextmanager
    def outage(self):
        table = Generation._meta.db_table
        with connection.cursor() as cursor:
            cursor.execute(f"ALTER TABLE {table} RENAME TO hidden")
            try:
                yield
            finally:
                cursor.execute(f"ALTER TABLE hidden RENAME TO {table}")

    def close(self):
        pass


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _hang_up(sink)


def _hang_up(end):
    with suppress(OSError), end:
        end.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def database(transactional_db):
    database = CutLine() if connection.vendor == "postgresql" else HiddenTable()
    yield database
    database.close()


def test_a_socket_outlives_a_restart_of_the_database(database, launch, dial):
    publish("docs://guide", "first")
    secret = token()
    (server,) = launch(tuned={"db.changes.follower.TRUST_SECONDS": 1}, DATABASE_URL=database.url)
    client = dial(secret, to=server)
    client.subscribe("docs://guide")

    def health(probe):
        reply = httpx2.get(f"{server.url}/mcp/health/{probe}", verify=False, timeout=20)
        return reply.status_code, reply.json()["status"]

    def ticket(_=None):
        headers = {"Authorization": f"Bearer {secret}"}
        url = f"{server.url}/api/mcp/tickets/"
        return httpx2.post(url, headers=headers, verify=False, timeout=20).status_code

    # A busy process has many connections in its pool, and the restart breaks every one.
    with ThreadPoolExecutor(16) as callers:
        assert set(callers.map(ticket, range(48))) == {200}

    with database.outage():
        pass
    publish("docs://guide", "after a blink")
    assert client.notification("resources/updated")["uri"] == "docs://guide"
    assert ticket() == 200

    with database.outage():
        eventually(lambda: health("ready") == (503, "waiting for the database"))
        assert health("live") == (200, "ok")
        with pytest.raises(RpcFailure, match="cannot reach its database"):
            client.text("docs://guide")

    publish("docs://guide", "second")
    assert client.notification("resources/updated")["uri"] == "docs://guide"
    assert health("ready") == (200, "ok")
    assert client.text("docs://guide") == "second"
    assert ticket() == 200
