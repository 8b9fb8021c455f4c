"""Large replies share a process's memory: reads wait their turn, and none is lost."""

import asyncio
import json
import queue
import socket
import threading

import pytest
from websockets.sync.client import connect

from mcp_resources import ResourceHandler
from tests.support import catalogue
from tests.support.catalogue import publish

LARGE = 300_000


@pytest.fixture
def large(types, server, configure):
    """``large://{name}`` has room for two reads, one for each caller. They end once ``opened``."""
    configure(MAX_REPLY_BYTES=6 * LARGE)

    @types("large")
    class Large(ResourceHandler):
        started, opened = queue.Queue(), threading.Event()

        async def read(self, ctx):
            ctx.check_size(LARGE)
            self.started.put(name := ctx.params["name"])
            while not self.opened.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            return name.ljust(LARGE)

    publish("large://{name}", type="large")
    yield Large
    Large.opened.set()


def start(client, name):
    return client.start("resources/read", uri=f"large://{name}")


def test_one_caller_cannot_take_all_the_memory_and_small_reads_never_wait(dial, transport, large):
    publish("docs://small")
    greedy, other, third = (dial(catalogue.token(name), transport) for name in "abc")
    asked = [(greedy, start(greedy, "a"), "a") for _ in range(4)]
    assert large.started.get(timeout=20) == "a"
    asked.append((other, start(other, "b"), "b"))
    assert large.started.get(timeout=20) == "b"
    asked.append((third, start(third, "c"), "c"))
    assert greedy.text("docs://small") == third.text("docs://small") == "hello"
    with pytest.raises(queue.Empty):
        large.started.get(timeout=0.2)
    large.opened.set()
    for client, id, name in asked:
        assert client.finish(id)["contents"][0]["text"] == name.ljust(LARGE)


def test_a_cancelled_read_gives_its_memory_to_the_next(dial, large):
    client = dial()
    first = start(client, "first")
    assert large.started.get(timeout=20) == "first"
    second, _ = start(client, "second"), start(client, "third")
    client.cancel(second)
    client.cancel(first)
    assert large.started.get(timeout=20) == "third"


def test_content_that_is_larger_than_the_limit_is_served_alone(configure, dial_each):
    configure(MAX_REPLY_BYTES=1)
    publish("docs://large", text := "é" * LARGE)
    client = dial_each()
    ids = [client.start("resources/read", uri="docs://large") for _ in range(3)]
    assert [client.finish(id)["contents"][0]["text"] for id in ids] == [text] * 3


def test_batches_that_each_need_more_than_the_limit_both_finish(dial, large):
    large.opened.set()
    client = dial(revision="2025-03-26")
    for _ in range(2):
        client.send([client.message("resources/read", uri=f"large://{n}") for n in range(3)])
    for _ in range(2):
        assert [len(each["result"]["contents"][0]["text"]) for each in client.take()] == [LARGE] * 3


def test_a_socket_that_stops_reading_is_cut_off_and_frees_its_memory(configure, dial, server):
    configure(MAX_REPLY_BYTES=1, BODY_TIMEOUT=0.3)
    publish("docs://large", text := "x" * 8_000_000)
    other, wire = dial(), socket.create_connection(("127.0.0.1", server.port))
    wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    headers = {"Authorization": f"Bearer {catalogue.token('stalled')}"}
    with connect(
        f"ws://127.0.0.1:{server.port}/mcp",
        sock=wire,
        additional_headers=headers,
        max_size=None,
        max_queue=0,
        compression=None,
        close_timeout=0,
    ) as stalled:
        # With no room in its queue, this client takes one message and no more.
        stalled.send(json.dumps(other.message("resources/templates/list")))
        for _ in range(2):
            stalled.send(json.dumps(other.message("resources/read", uri="docs://large")))
        assert [other.text("docs://large") for _ in range(2)] == [text] * 2
