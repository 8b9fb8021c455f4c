"""What is particular to websockets."""

import json
import socket

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mcp_resources import notify_updated
from mcp_resources.server import runtime
from tests.support.catalogue import publish, token
from tests.support.clients import STATELESS, Client
from tests.support.servers import eventually


def open_socket(server, **options):
    headers = {"Authorization": f"Bearer {token()}"}
    url = f"ws://127.0.0.1:{server.port}/mcp/"
    return connect(url, additional_headers=headers, proxy=None, **options)


@pytest.mark.parametrize(("offered", "agreed"), [(["other", "mcp"], "mcp"), (None, None)])
def test_the_subprotocol_is_echoed_and_not_required(server, offered, agreed):
    with open_socket(server, subprotocols=offered) as websocket:
        assert websocket.subprotocol == agreed


def test_a_foreign_origin_is_refused_with_the_reason(dial):
    with pytest.raises(InvalidStatus, match="403") as refused:
        dial(headers={"Origin": "https://elsewhere.example"})
    assert b"ALLOWED_ORIGINS" in refused.value.response.body


def test_a_binary_frame_is_an_error_and_a_long_one_closes_the_socket(configure, dial):
    configure(MAX_MESSAGE_BYTES=1000)
    client = dial()
    client.socket.send(b"{}")
    assert "text frame" in client.take()["error"]["message"]
    client.send_raw(json.dumps(client.message("resources/list")).ljust(1000))
    assert "result" in client.take()
    client.send_raw(json.dumps("é" * 500, ensure_ascii=False))
    assert client.closed.wait(20)
    assert client.socket.close_code == 1009


def test_a_client_that_stops_reading_is_closed(configure, server):
    async def listeners():
        return len(runtime.current_runtime().subscriptions.listeners)

    configure(MAX_UNSENT=50)
    publish("notes://{n}")
    publish("notes://big", "x" * 8_000_000)
    small = socket.socket()
    small.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    small.connect(("127.0.0.1", server.port))
    messages = Client(STATELESS, None)
    wanted = {"resourceSubscriptions": [f"notes://{number}" for number in range(20)]}
    options = {"max_queue": 1, "max_size": None, "compression": None, "close_timeout": 0}
    with open_socket(server, sock=small, **options) as websocket:
        websocket.send(json.dumps(messages.message("subscriptions/listen", notifications=wanted)))
        assert "acknowledged" in websocket.recv()
        for _ in range(5):
            websocket.send(json.dumps(messages.message("resources/read", uri="notes://big")))
        assert eventually(
            lambda: notify_updated(*wanted["resourceSubscriptions"]) or not server.run(listeners())
        )
