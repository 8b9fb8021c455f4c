"""What is particular to Streamable HTTP."""

import http.client
import json

import httpx2
import pytest

from mcp_resources.server import runtime
from tests.support.catalogue import publish, token
from tests.support.clients import STATELESS, Client, RpcFailure
from tests.support.servers import eventually

HANDSHAKE = "2025-11-25"
MIRRORS = {
    "MCP-Protocol-Version": STATELESS,
    "Mcp-Method": "resources/read",
    "Mcp-Name": "docs://guide",
}
READ = Client(STATELESS, None).message("resources/read", uri="docs://guide")


@pytest.fixture
def web(server):
    publish("docs://guide")
    headers = {"Authorization": f"Bearer {token()}", **MIRRORS}
    with httpx2.Client(base_url=server.url, headers=headers, verify=False) as client:
        del client.headers["Accept"]
        yield client


def test_the_reply_is_in_a_form_that_the_client_accepts(web):
    forms = {
        None: "application/json",
        "*/*": "application/json",
        "application/json": "application/json",
        "application/json, text/event-stream": "application/json",
        "text/event-stream": "text/event-stream",
        "TEXT/*": "text/event-stream",
    }
    for accept, form in forms.items():
        for path in ("/mcp", "/mcp/"):
            response = web.post(path, json=READ, headers={"Accept": accept} if accept else {})
            assert (response.status_code, response.headers["Content-Type"]) == (200, form)
            reply = json.loads(response.text.rpartition("data:")[2])
            assert reply["result"]["contents"][0]["text"] == "hello"


@pytest.mark.parametrize(
    ("headers", "status", "cause"),
    [
        ({"Accept": "text/html"}, 406, "Accept"),
        ({"Content-Type": "text/plain"}, 415, "Content-Type"),
        ({"Host": "rebound.example"}, 400, "ALLOWED_HOSTS"),
        ({"Origin": "https://elsewhere.example"}, 403, "ALLOWED_ORIGINS"),
        ({"Origin": "null"}, 403, "ALLOWED_ORIGINS"),
        ({"Origin": "http://127.0.0.1:1"}, 403, "ALLOWED_ORIGINS"),
        ({"Mcp-Name": "docs://other"}, 400, "Mcp-Name"),
        ({"Mcp-Method": "resources/list"}, 400, "Mcp-Method"),
        ({"MCP-Protocol-Version": HANDSHAKE}, 400, "MCP-Protocol-Version"),
        ([("Mcp-Name", "docs://guide"), ("Mcp-Name", "docs://other")], 400, "twice"),
    ],
)
def test_a_bad_header_is_refused_with_the_reason(web, headers, status, cause):
    response = web.post("/mcp", json=READ, headers=headers)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]


def test_a_proxys_public_host_and_its_origin_are_accepted(settings, web):
    settings.ALLOWED_HOSTS = ["mcp.example.org"]
    headers = {"Host": "mcp.example.org", "Origin": "https://mcp.example.org"}
    assert web.post("/mcp", json=READ, headers=headers).status_code == 200


def test_an_allowed_origin_gets_cors_on_errors_too(configure, web):
    origin = "https://app.example.org"
    configure(ALLOWED_ORIGINS=[origin])
    del web.headers["Authorization"]
    asks = {"Origin": origin, "Access-Control-Request-Headers": "authorization, mcp-param-x"}
    for path in ("/mcp", "/api/mcp/tickets/"):
        preflight = web.options(path, headers=asks)
        assert preflight.status_code == 204
        assert preflight.headers["Access-Control-Allow-Headers"] == "authorization, mcp-param-x"
        refused = web.post(path, json=READ, headers={"Origin": origin})
        assert refused.status_code == 401
        assert refused.headers["Access-Control-Allow-Origin"] == origin
        assert "WWW-Authenticate" in refused.headers["Access-Control-Expose-Headers"]


def test_statuses_follow_the_specification(web):
    assert [web.request(method, "/mcp").status_code for method in ("GET", "DELETE")] == [405] * 2
    unknown = web.post("/mcp", json=READ | {"method": "a/b"}, headers={"Mcp-Method": "a/b"})
    assert (unknown.status_code, unknown.json()["error"]["code"]) == (404, -32601)
    bare = web.post("/mcp", json=READ | {"params": {"uri": "docs://guide"}})
    assert (bare.status_code, bare.json()["error"]["code"]) == (400, -32602)
    told = web.post("/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert (told.status_code, told.content) == (202, b"")
    assert web.get("/mcpx").status_code == 404


def test_a_message_over_the_limit_is_refused_on_its_declared_length_too(configure, server, web):
    configure(MAX_MESSAGE_BYTES=1000)
    body = json.dumps(READ).encode().ljust(1000)
    assert web.post("/mcp", content=iter([body[:9], body[9:]])).status_code == 200
    assert web.post("/mcp", content=iter([body, b" "])).status_code == 413
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
    connection.request("POST", "/mcp", None, {**web.headers, "Content-Length": str(10**12)})
    response = connection.getresponse()
    assert response.status == 413
    assert b"1,000 bytes" in response.read()
    connection.close()


def test_a_session_outlives_its_process_and_serves_only_its_caller(server, dial):
    publish("docs://guide")
    client = dial("new", "http", HANDSHAKE)
    server.reset()
    assert client.text("docs://guide") == "hello"
    client.headers["Authorization"] = f"Bearer {token('other')}"
    client.start("ping")
    assert "initialize again" in client.take()["error"]["message"]
    assert client.status == 404
    del client.headers["Mcp-Session-Id"]
    assert client.text("docs://guide") == "hello"
    with pytest.raises(RpcFailure, match="Mcp-Session-Id"):
        client.call("resources/subscribe", uri="docs://guide")


def test_a_newer_stream_takes_a_sessions_subscriptions_over(dial):
    publish("docs://guide")
    first, second = dial("new", "http", HANDSHAKE), dial("new", "http", HANDSHAKE)
    first.call("resources/subscribe", uri="docs://guide")
    first.open_stream()
    second.headers.update(first.headers)
    second.open_stream()
    assert first.closed.wait(20)
    publish("docs://guide", "changed")
    assert second.notification("resources/updated") == {"uri": "docs://guide"}
    assert first.inbox.empty()


@pytest.mark.parametrize("revision", [STATELESS, HANDSHAKE])
def test_a_stream_ends_when_its_client_leaves(server, dial, revision):
    async def listeners():
        return len(runtime.current_runtime().subscriptions.listeners)

    client = dial("new", "http", revision)
    client.subscribe()
    assert server.run(listeners()) == 1
    client.close()
    assert eventually(lambda: server.run(listeners()) == 0)


def test_an_unknown_revision_in_the_header_is_refused_whatever_is_sent(web):
    web.headers["MCP-Protocol-Version"] = "2001-01-01"
    told = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    for response in (web.get("/mcp"), web.post("/mcp", json=told)):
        assert response.status_code == 400
        assert response.json()["error"]["data"]["requested"] == "2001-01-01"
