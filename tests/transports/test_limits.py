"""Limits on slow, idle and numerous clients."""

import http.client
import socket

import pytest
from websockets.exceptions import InvalidStatus

from mcp_resources import ResourceHandler
from tests.support.catalogue import publish, token
from tests.support.clients import RpcFailure
from tests.support.gates import Gate
from tests.support.servers import eventually


@pytest.mark.parametrize("sent", ["", '{"jsonrpc"'])
def test_a_body_that_does_not_come_is_given_up_on(configure, server, sent):
    configure(BODY_TIMEOUT=0.1)
    head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token()}\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as sock:
        sock.sendall(f"{head}Content-Length: 100\r\n\r\n{sent}".encode())
        response = http.client.HTTPResponse(sock)
        response.begin()
        assert response.status == 408
        assert b"within 0.1 seconds" in response.read()
        assert sock.recv(1) == b""


def test_an_idle_socket_is_closed_and_an_idle_subscriber_is_still_notified(configure, dial):
    configure(IDLE_TIMEOUT=0.5)
    publish("docs://guide")
    subscriber = dial()
    subscriber.subscribe("docs://guide")
    idle = dial()
    assert idle.closed.wait(20)
    assert "idle for 0.5 seconds" in idle.socket.close_reason
    publish("docs://guide", "changed")
    assert subscriber.notification("resources/updated")["uri"] == "docs://guide"


def test_a_callers_sockets_and_streams_count_together(configure, dial):
    def connects():
        try:
            return dial()
        except InvalidStatus as refused:
            assert refused.response.status_code == 429  # noqa: PT017
            return None

    configure(MAX_CONNECTIONS=2)
    first = dial()
    dial("new", "http").subscribe()
    assert connects() is None
    client = dial("new", "http")
    client.start("subscriptions/listen", notifications={})
    assert "at most 2 connections" in client.take()["error"]["message"]
    assert dial(token("other")).resources() == {}
    first.close()
    assert eventually(connects)


def test_waiting_requests_are_limited_in_bytes_too(configure, dial, types):
    configure(MAX_QUEUED_BYTES=1000)
    gate, client = Gate(types), dial()
    id = gate.enter(client)
    with pytest.raises(RpcFailure, match="over 1,000 bytes"):
        client.read("gate://b", padding="x" * 800)
    gate.opened.set()
    assert client.finish(id)["contents"][0]["text"] == "a"


def test_a_handler_that_reports_faster_than_a_client_reads_does_not_close_it(
    configure, dial, transport, types
):
    @types("rows")
    class Rows(ResourceHandler):
        async def read(self, ctx):
            for row in range(100):
                ctx.progress(row)
            return "done"

    configure(MAX_UNSENT=20)
    publish("rows://{n}", type="rows")
    client = dial("new", transport)
    assert client.read("rows://1", _meta={"progressToken": 1})["text"] == "done"
    assert client.notification("progress")["progress"] == 0


def test_a_completions_other_values_are_limited_as_a_uri_is(dial):
    publish("docs://{a}/{b}")
    with pytest.raises(RpcFailure, match="limit of 8,192 bytes"):
        dial().complete("docs://{a}/{b}", "b", a="x" * 8193)
