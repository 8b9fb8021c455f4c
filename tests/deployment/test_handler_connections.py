"""On PostgreSQL, slow handlers leave connections for everything else, and health says if not."""

import threading
from contextlib import ExitStack, suppress

import httpx2
from django.db import connection
from psycopg_pool import PoolTimeout

from mcp_resources import ResourceHandler
from tests.support import catalogue
from tests.support.catalogue import publish
from tests.support.servers import eventually

__test__ = connection.vendor == "postgresql"


def health(server):
    reply = httpx2.get(f"{server.url}/mcp/health/ready", timeout=20)
    return reply.status_code, reply.json()["status"]


def test_slow_handlers_leave_connections_for_credentials_and_other_entries(dial, server, types):
    holding, released = [], threading.Event()

    @types("query")
    class Query(ResourceHandler):
        def read(self, ctx):
            with connection.cursor():
                if ctx.uri.startswith("slow"):
                    holding.append(ctx.uri)
                    released.wait(20)
            return "done"

    for scheme in ("slow-a", "slow-b", "quick"):
        publish(f"{scheme}://{{n}}", type="query")
    greedy = dial()
    uris = [f"slow-{kind}://{n}" for n in range(15) for kind in "ab"]
    ids = [greedy.start("resources/read", uri=uri) for uri in uris]
    try:
        eventually(lambda: len(holding) >= 6)
        assert dial(catalogue.token("other")).text("quick://1") == "done"
        assert health(server) == (200, "ok")
        assert len(holding) < connection.pool.max_size // 2
    finally:
        released.set()
    assert [greedy.finish(id)["contents"][0]["text"] for id in ids] == ["done"] * 30


def test_a_process_with_no_free_connection_is_not_ready(server):
    assert health(server) == (200, "ok")
    with ExitStack() as taken:
        with suppress(PoolTimeout):
            while True:
                taken.enter_context(connection.pool.connection(timeout=0.5))
        eventually(lambda: health(server) == (503, "waiting for a database connection"))
    eventually(lambda: health(server) == (200, "ok"))
