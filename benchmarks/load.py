"""Clients that load a server and check every reply."""

import asyncio
import itertools
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import httptools
import orjson
from websockets.asyncio.client import connect

from benchmarks.harness import Server

STATELESS = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}

LONG = 50_000

_ids = itertools.count(1)
_last: list[Any] = [None, None]


class Failed(Exception):
    """An error reply, or a wrong one."""


def expect(got: object, wanted: object) -> None:
    if got != wanted:
        raise Failed(f"Got {got!r:.200}, not {wanted!r:.200}")


def _parse(answer: bytes) -> Any:
    """A reply. A long result with the same bytes as the last one is not parsed again.

    Parsing a list takes many times longer than serving it, and a server that mostly waits for
    its client is timed waking up.
    """
    head, found, rest = answer.partition(b',"result":') if len(answer) > LONG else (b"", b"", b"")
    if not found or b'"id"' not in head:
        return orjson.loads(answer)
    if rest != _last[0]:
        _last[:] = rest, orjson.loads(answer)["result"]
    return orjson.loads(head + b"}") | {"result": _last[1]}


class Client:
    """One connection. With ``revision`` set to a handshake revision it sends no ``_meta``."""

    revision = STATELESS
    checks_ids = True

    async def exchange(self, message: dict[str, Any]) -> Any:
        raise NotImplementedError

    async def close(self) -> None:
        raise NotImplementedError

    async def call(self, method: str, /, **params: Any) -> Any:
        if self.revision == STATELESS:
            params["_meta"] = META
        id = next(_ids)
        reply = await self.exchange(
            {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
        )
        if "result" not in reply:
            raise Failed(reply["error"])
        if self.checks_ids:
            expect(reply["id"], id)
        return reply["result"]

    async def read(self, uri: str) -> str:
        """The text, or the base64 of the blob."""
        (content,) = (await self.call("resources/read", uri=uri))["contents"]
        expect(content["uri"], uri)
        return str(content["text"] if "text" in content else content["blob"])


class Http(Client, asyncio.Protocol):
    """HTTP/1.1 with keep-alive. It takes its tokens in turn, one for each request."""

    session = ""

    @classmethod
    async def open(cls, port: int, tokens: Sequence[str]) -> Self:
        _, client = await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port)
        client.port, client.tokens = port, itertools.cycle(tokens)
        return client

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self.parser = httptools.HttpResponseParser(self)
        self.reply: asyncio.Future[bytes] = asyncio.Future()
        self.reply.cancel()

    def connection_lost(self, error: Exception | None) -> None:
        if not self.reply.done():
            self.reply.set_exception(ConnectionResetError())

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_header(self, name: bytes, value: bytes) -> None:
        if name == b"mcp-session-id":
            self.session = value.decode()

    def on_body(self, chunk: bytes) -> None:
        self.chunks.append(chunk)

    def on_message_complete(self) -> None:
        if not self.reply.done():
            self.reply.set_result(b"".join(self.chunks))

    async def exchange(self, message: dict[str, Any]) -> Any:
        if self.transport.is_closing():
            raise ConnectionResetError
        body, params = orjson.dumps(message), message.get("params", {})
        head = (
            f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
            "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n"
            f"Authorization: Bearer {next(self.tokens)}\r\nContent-Length: {len(body)}\r\n"
            f"MCP-Protocol-Version: {self.revision}\r\n"
        )
        if self.revision == STATELESS:
            head += f"Mcp-Method: {message['method']}\r\n"
            if name := params.get("uri") or params.get("name"):
                head += f"Mcp-Name: {name}\r\n"
        elif self.session:
            head += f"Mcp-Session-Id: {self.session}\r\n"
        self.chunks: list[bytes] = []
        self.reply = asyncio.Future()
        self.transport.write(f"{head}\r\n".encode() + body)
        answer = await self.reply
        return _parse(answer) if answer else self.parser.get_status_code()

    async def close(self) -> None:
        self.transport.close()


class Websocket(Client):
    """A websocket with one request under way at a time."""

    @classmethod
    async def open(cls, port: int, tokens: Sequence[str]) -> Self:
        client = cls()
        client.socket = await connect(
            f"ws://127.0.0.1:{port}/mcp",
            additional_headers={"Authorization": f"Bearer {tokens[0]}"},
            max_size=None,
            proxy=None,
            ping_interval=None,
        )
        return client

    async def exchange(self, message: dict[str, Any]) -> Any:
        await self.socket.send(orjson.dumps(message), text=True)
        return await self.receive()

    async def receive(self) -> Any:
        return orjson.loads(await self.socket.recv(decode=False))

    async def listen(self, *uris: str) -> None:
        wanted = {"resourceSubscriptions": list(uris)}
        params = {"notifications": wanted, "_meta": META}
        request = {"jsonrpc": "2.0", "id": 0, "method": "subscriptions/listen", "params": params}
        expect((await self.exchange(request))["params"]["notifications"], wanted)

    async def close(self) -> None:
        await self.socket.close()


Work = Callable[[Any, int], Awaitable[None]]
"""One unit of work on a client. It gets a number that never repeats, and checks its replies."""


@dataclass(frozen=True)
class Sample:
    cpu: float
    """Server CPU for one unit of work, in microseconds."""
    rate: float
    p99: float
    """In milliseconds."""

    @staticmethod
    def median(samples: Sequence["Sample"]) -> "Sample":
        columns = zip(*((each.cpu, each.rate, each.p99) for each in samples), strict=True)
        return Sample(*map(statistics.median, columns))


_serial = itertools.count()


async def measure(
    server: Server,
    work: Work,
    tokens: Sequence[str] = ("none",),
    kind: type[Http] | type[Websocket] = Http,
    seconds: float = 1.0,
    connections: int = 16,
) -> Sample:
    """Repeat the work on several connections for a while. With many tokens, all are used."""
    if kind is Websocket:
        connections = max(connections, len(tokens))
    starts = (number % len(tokens) for number in range(connections))
    clients = [await kind.open(server.port, [*tokens[at:], *tokens[:at]]) for at in starts]
    latencies: list[float] = []

    async def repeat(client: Client) -> None:
        while (before := time.perf_counter()) < started + seconds:
            await work(client, next(_serial))
            latencies.append(time.perf_counter() - before)

    cpu, started = server.cpu(), time.perf_counter()
    await asyncio.gather(*map(repeat, clients))
    elapsed, cpu = time.perf_counter() - started, server.cpu() - cpu
    await asyncio.gather(*(client.close() for client in clients))
    count = len(latencies)
    return Sample(cpu / count * 1e6, count / elapsed, sorted(latencies)[count * 99 // 100] * 1e3)
