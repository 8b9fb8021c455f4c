"""Each client gets exactly its revision's methods, fields and error codes."""

import json

import pytest

from tests.support.catalogue import publish
from tests.support.clients import HANDSHAKES, REVISIONS, STATELESS, RpcFailure

EVERYTHING = {
    "name": "leave",
    "title": "Leave",
    "description": "How much there is.",
    "mimeType": "text/markdown",
    "icons": [{"src": "https://example.com/a.png", "sizes": ["48x48"], "theme": "light"}],
    "annotations": {"audience": ["user"], "priority": 0, "lastModified": "2025-01-12T15:00:58Z"},
    "_meta": {"com.example/owner": {"team": ["people"]}},
}


def failure(client, method, /, **params):
    with pytest.raises(RpcFailure) as caught:
        client.call(method, **params)
    return caught.value


def test_a_descriptor_has_the_fields_of_the_clients_revision(dial_each, revision):
    publish("docs://leave", "é", tags=["policy", "hr"], version="2.1", **EVERYTHING)
    expected = {"uri": "docs://leave", "size": 2, **EVERYTHING}
    ours = {"tags": ["hr", "policy"], "version": "2.1"}
    expected["_meta"] = {**expected["_meta"], "catalogue": ours}
    if revision < "2025-11-25":
        del expected["icons"]
    if revision < "2025-06-18":
        del expected["title"], expected["_meta"]
        expected["annotations"] = {"audience": ["user"], "priority": 0}
    assert dial_each().resources() == {"docs://leave": expected}


def test_methods_results_and_codes_follow_the_revision(dial_each, revision):
    publish("docs://guide")
    client = dial_each()
    calls = {
        "resources/list": {},
        "resources/templates/list": {},
        "resources/read": {"uri": "docs://guide"},
    }
    if revision == STATELESS:
        calls["server/discover"] = {}
    for method, params in calls.items():
        result = client.call(method, **params)
        hints = [result.get(key) for key in ("resultType", "ttlMs", "cacheScope")]
        assert hints == (["complete", 0, "private"] if revision == STATELESS else [None] * 3)
        assert "nextCursor" not in result

    missing = failure(client, "resources/read", uri="docs://absent")
    assert missing.code == (-32602 if revision == STATELESS else -32002)
    assert missing.data == {"uri": "docs://absent"}

    if revision == STATELESS:
        assert client.call("server/discover")["supportedVersions"] == REVISIONS
        absent = ["ping", "initialize", "resources/subscribe", "logging/setLevel"]
    else:
        assert client.introduction["protocolVersion"] == revision
        assert ("completions" in client.introduction["capabilities"]) == (revision != "2024-11-05")
        assert client.call("ping") == {}
        absent = ["server/discover", "subscriptions/listen"]
    assert {failure(client, method).code for method in [*absent, "no/such"]} == {-32601}


def test_only_2025_03_26_has_batches(dial_each, revision):
    publish("docs://guide")
    client = dial_each()
    read = client.message("resources/read", uri="docs://guide")
    told = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    client.send([read, told, 7, client.message("initialize")])
    reply = client.take()
    if revision == "2025-03-26":
        assert reply[0]["result"]["contents"][0]["text"] == "hello"
        assert [each["error"]["code"] for each in reply[1:]] == [-32600, -32600]
    else:
        assert reply["error"]["code"] == -32600
        assert "batches" in reply["error"]["message"]


def test_an_unknown_revision_is_answered_with_those_that_we_have(dial, transport):
    client = dial("new", transport, HANDSHAKES[0])
    agreed = client.call("initialize", protocolVersion="1999-01-01", capabilities={})
    assert agreed["protocolVersion"] == HANDSHAKES[0]

    client = dial("new", transport)
    client.revision = "2099-01-01"
    getattr(client, "headers", {})["MCP-Protocol-Version"] = client.revision
    refused = failure(client, "resources/list")
    assert refused.code == -32022
    assert refused.data == {"supported": REVISIONS, "requested": "2099-01-01"}


BAD_MESSAGES = [
    ("{", -32700, "not JSON"),
    ('{"jsonrpc":"2.0","id":1,"method":"\\ud800"}', -32700, "not JSON"),
    ('{"jsonrpc":"2.0","id":NaN,"method":"ping"}', -32700, "not JSON"),
    ("7", -32600, "object"),
    ('{"id":1,"method":"ping"}', -32600, "jsonrpc"),
    ('{"jsonrpc":"2.0","id":1}', -32600, "method"),
    ('{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, "id"),
    ('{"jsonrpc":"2.0","id":true,"method":"ping"}', -32600, "id"),
    (f'{{"jsonrpc":"2.0","id":{2**70},"method":"ping"}}', -32600, "64 bits"),
    ('{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}', -32600, "params"),
    ('{"jsonrpc":"2.0","id":1,"method":"x","params":{"_meta":7}}', -32602, "_meta"),
    ("[" * 65 + "]" * 65, -32600, "64 levels"),
    ("[" * 100_000, -32600, "64 levels"),
]
BAD_PARAMS = [
    ("resources/read", {}, "uri"),
    ("resources/read", {"uri": ["docs://guide"]}, "uri"),
    ("resources/read", {"uri": "docs://" + "é" * 4093}, "8,192 bytes"),
    ("resources/read", {"uri": "docs://guide", "_meta": {"catalogue": {"version": 2}}}, "version"),
    ("resources/list", {"cursor": "made up"}, "cursor"),
    ("resources/list", {"cursor": 7}, "cursor"),
    ("completion/complete", {"ref": {"type": "ref/resource", "uri": "a://{b}"}}, "argument"),
]


@pytest.mark.parametrize("revision", [STATELESS, HANDSHAKES[0]])
def test_bad_input_gets_its_cause_and_the_connection_lives_on(dial_each, transport):
    publish("docs://guide")
    client = dial_each()
    for text, code, cause in BAD_MESSAGES:
        client.send_raw(text)
        error = client.take()["error"]
        assert error["code"] == code, text[:80]
        assert cause in error["message"]
        assert getattr(client, "status", 400) == 400
    for method, params, cause in BAD_PARAMS:
        refused = failure(client, method, **params)
        assert refused.code == -32602
        assert cause in refused.message
    client.notify("notifications/unknown")
    client.notify("notifications/cancelled", requestId={"not": "an id"})
    client.send({"jsonrpc": "2.0", "id": "never asked", "result": {}})
    assert client.text("docs://guide") == "hello"
    assert client.backlog == []


def test_a_message_at_the_depth_limit_is_served(dial):
    client = dial()
    nested = json.loads("[" * 62 + "]" * 62)
    assert client.call("resources/list", extra=nested)["resources"] == []
    assert failure(client, "resources/list", extra=[nested]).code == -32600


def test_a_request_with_no_revision_is_told_how_to_give_one(dial):
    client = dial()
    client.send({"jsonrpc": "2.0", "id": "x", "method": "resources/list"})
    reply = client.take()
    assert (reply["id"], reply["error"]["code"]) == ("x", -32602)
    assert "initialize" in reply["error"]["message"]
