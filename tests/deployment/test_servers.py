"""The same site under uvicorn and Daphne, from start-up to shutdown."""

import signal

import httpx2
import pytest

from mcp_resources.models import Usage
from mcp_resources.server import runtime
from tests.support import manuals, sdks
from tests.support.catalogue import publish, token
from tests.support.clients import HANDSHAKES, PATIENCE, STATELESS
from tests.support.servers import eventually


@pytest.mark.parametrize("name", ["uvicorn", "daphne"])
def test_the_site_serves_reads_streams_and_the_admin(launch, dial, name):
    large = "x" * (2 * 1024 * 1024)
    publish("docs://large", large)
    publish("docs://guide", "first")
    secret = token()
    options = manuals.server_options(name) if name == "daphne" else ()
    (server,) = launch(server=name, options=options)

    assert sdks.read_over_http(server.url, secret, "docs://guide") == "first"
    clients = [
        dial(secret, transport, revision, to=server)
        for transport in ("websocket", "http")
        for revision in (STATELESS, HANDSHAKES[0])
    ]
    for client in clients:
        assert client.text("docs://large") == large
        assert client.subscribe("docs://guide") == ["docs://guide"]
    publish("docs://guide", "second")
    for client in clients:
        assert client.notification("resources/updated")["uri"] == "docs://guide"
    with httpx2.Client(base_url=server.url, verify=False, follow_redirects=True) as browser:
        assert "Sign in" in browser.get("/").text
        assert "text/css" in browser.get("/static/admin/css/base.css").headers["content-type"]

    # Open streams do not hold the process, though it has no time limit for them.
    server.process.terminate()
    server.process.wait(PATIENCE)
    assert all(client.closed.wait(PATIENCE) for client in clients)


def test_a_shutdown_ends_streams_cleanly_and_saves_the_usage_counts(launch, dial, server):
    publish("docs://guide", "first")
    secret = token()
    (stopping,) = launch(tuned={"server.runtime.HOUSEKEEPING_SECONDS": 3600})
    socket, stream = (dial(secret, each, to=stopping) for each in ("websocket", "http"))
    session = dial(secret, "http", HANDSHAKES[0], to=stopping)
    for client in (socket, stream, session):
        client.subscribe("docs://guide")
    socket.text("docs://guide")

    stopping.process.terminate()
    assert stream.finish(stream.listening)["resultType"] == "complete"
    assert all(client.closed.wait(PATIENCE) for client in (socket, stream, session))
    assert socket.socket.close_code == 1012
    assert stopping.process.wait(PATIENCE) in (0, -signal.SIGTERM)
    assert Usage.objects.get().reads == 1

    moved = dial(secret, "http", HANDSHAKES[0], to=server)
    moved.headers["Mcp-Session-Id"] = session.headers["Mcp-Session-Id"]
    moved.open_stream()
    publish("docs://guide", "second")
    assert moved.notification("resources/updated")["uri"] == "docs://guide"


def test_a_draining_process_is_live_and_not_ready_and_holds_no_new_stream(server, dial):
    def health(probe):
        # A load balancer's probe names the machine, which is not in ALLOWED_HOSTS.
        url = f"{server.url}/mcp/health/{probe}"
        reply = httpx2.get(url, headers={"Host": "node-7"}, verify=False)
        return reply.status_code, reply.json()["status"]

    async def drain():
        runtime.current_runtime().drain()

    eventually(lambda: health("ready") == (200, "ok"))
    server.run(drain())
    assert health("ready") == (503, "shutting down")
    assert health("live") == (200, "ok")
    for revision in (STATELESS, HANDSHAKES[0]):
        late = dial("new", "http", revision)
        late.subscribe()
        assert late.closed.wait(PATIENCE)
