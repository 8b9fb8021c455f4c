"""Requests run side by side, and can be cancelled."""

import queue

import pytest

from tests.support.catalogue import publish, retire
from tests.support.clients import RpcFailure
from tests.support.gates import Gate


@pytest.fixture
def gate(types, server):
    return Gate(types)


def test_a_waiting_read_holds_up_no_other_and_can_be_cancelled(dial_each, gate):
    publish("docs://guide")
    client = dial_each()
    first, second = gate.enter(client, "first"), gate.enter(client, "second")
    assert client.text("docs://guide") == "hello"
    client.cancel(first)
    assert gate.cancelled.get(timeout=20) == "first"
    gate.opened.set()
    assert client.finish(second)["contents"][0]["text"] == "second"
    assert client.text("docs://guide") == "hello"
    assert client.backlog == []


def test_a_closed_socket_cancels_its_requests(dial, gate):
    client = dial()
    gate.enter(client)
    client.close()
    assert gate.cancelled.get(timeout=20) == "a"


def test_a_handshake_clients_lost_http_connection_cancels_nothing(dial, gate):
    client = dial("new", "http", "2025-11-25")
    gate.enter(client)
    client.close()
    with pytest.raises(queue.Empty):
        gate.cancelled.get(timeout=0.3)
    gate.opened.set()


def test_requests_past_the_limit_wait_and_then_are_refused(configure, dial, gate):
    configure(MAX_IN_FLIGHT=2, MAX_QUEUED=1)
    client = dial()
    ids = [gate.enter(client, "a"), gate.enter(client, "b")]
    ids.append(client.start("resources/read", uri="gate://c"))
    with pytest.raises(RpcFailure, match="3 requests waiting") as refused:
        client.call("resources/read", uri="gate://d")
    assert refused.value.code == 1429
    assert gate.started.empty()
    gate.opened.set()
    assert [client.finish(id)["contents"][0]["text"] for id in ids] == ["a", "b", "c"]


def test_an_id_that_is_under_way_cannot_be_used_again(dial, gate):
    client = dial()
    id = gate.enter(client)
    client.send(client.message("resources/read", uri="gate://b") | {"id": id})
    assert "still under way" in client.take()["error"]["message"]
    gate.opened.set()
    assert client.finish(id)["contents"][0]["text"] == "a"


def test_what_is_retired_during_a_slow_read_is_not_sent(dial, gate):
    client = dial()
    id = gate.enter(client)
    retire("gate://{name}")
    gate.opened.set()
    with pytest.raises(RpcFailure, match="Resource not found"):
        client.finish(id)
