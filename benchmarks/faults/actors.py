"""Publishers, readers and subscribers that carry on through faults, and note what they saw."""

import asyncio
import itertools
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2
from websockets.exceptions import WebSocketException

from benchmarks import corpus
from benchmarks.load import Failed, Http, Websocket

BROKEN = (OSError, WebSocketException, Failed)
FIRST_TEXT = "first"


@dataclass
class Ledger:
    """What was acknowledged, and what was read. Each text is published once, and ends once."""

    written: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The URI and the whole of each text, by its first line."""
    wrong: int = 0
    """How many reads got anything else."""
    published: dict[str, str] = field(default_factory=dict)
    """The URI of each text whose publish was acknowledged."""
    ended: dict[str, float] = field(default_factory=dict)
    """When the retirement or hiding of each text was acknowledged."""
    last_read: dict[str, float] = field(default_factory=dict)
    """When the last request that got each text was sent."""
    heard: dict[tuple[int, str], float] = field(default_factory=dict)
    """When the subscriber on each port last heard of each URI."""
    counts: Counter[str] = field(default_factory=Counter)


class Cast:
    """Everyone who uses the two servers."""

    def __init__(self, ports: list[int], manager: str, reader: str) -> None:
        self.ledger, self.ports, self.reader = Ledger(), ports, reader
        self.publishing = asyncio.Event()
        self.stopping = False
        self.under_way = 0
        self._turns = itertools.cycle(ports)
        headers = {"Authorization": f"Bearer {manager}"}
        self.api = httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False)

    async def request(self, port: int, method: str, path: str, body: Any = None) -> Any:
        """One try at the REST API. None if it was not acknowledged."""
        with suppress(httpx2.TransportError):
            url = f"http://127.0.0.1:{port}/api/mcp/{path}"
            if (response := await self.api.request(method, url, json=body)).is_success:
                return response.json()
            self.ledger.counts[f"API status {response.status_code}"] += 1
        return None

    async def insist(self, method: str, path: str, body: Any = None) -> None:
        """Try on each server in turn until one acknowledges."""
        while True:
            await self.publishing.wait()
            self.under_way += 1
            done = await self.request(next(self._turns), method, path, body)
            self.under_way -= 1
            await asyncio.sleep(0.1)
            if done is not None:
                self.ledger.counts["changes acknowledged"] += 1
                return

    async def publisher(self, id: int, uri: str) -> None:
        """Publish a new text, then hide or retire it. It stops with the entry live."""
        path = f"resources/{id}/"
        for number in itertools.count():
            name = f"{uri} {number}"
            # Long enough that each one needs new room on the disk.
            text = f"{name}\n{corpus.text(name, 50_000)}"
            self.ledger.written[name] = uri, text
            await self.insist("PATCH", path, {"config": {"text": text}})
            await self.insist("POST", path + "publish/")
            self.ledger.published[name] = uri
            await self.insist("PATCH", path, {"access": {"visibility": "authenticated"}})
            if self.stopping:
                return
            await asyncio.sleep(0.4)
            if number % 2:
                await self.insist("POST", path + "retire/")
            else:
                await self.insist("PATCH", path, {"access": {"visibility": "groups"}})
            self.ledger.ended[name] = time.monotonic()
            # A process that missed the change would serve the old text all through this.
            await asyncio.sleep(1.5)

    async def read(self, kind: type[Http] | type[Websocket], port: int, uris: list[str]) -> None:
        while True:
            with suppress(*BROKEN):
                client = await kind.open(port, [self.reader])
                while True:
                    await asyncio.sleep(0.01)
                    sent, uri = time.monotonic(), random.choice(uris)
                    with suppress(Failed):
                        (content,) = (await client.call("resources/read", uri=uri))["contents"]
                        name = (text := content["text"]).partition("\n")[0]
                        whole = self.ledger.written.get(name, (uri, FIRST_TEXT))
                        self.ledger.wrong += whole != (uri, text) or content["uri"] != uri
                        self.ledger.last_read[name] = max(sent, self.ledger.last_read.get(name, 0))
                        self.ledger.counts["reads"] += 1
            await asyncio.sleep(0.2)

    async def subscribe(self, port: int, uri: str) -> None:
        while True:
            with suppress(KeyError, *BROKEN):
                client = await Websocket.open(port, [self.reader])
                try:
                    await client.listen(uri)
                    while (await client.receive())["params"]["uri"] == uri:
                        self.ledger.heard[port, uri] = time.monotonic()
                        self.ledger.counts["notifications"] += 1
                finally:
                    await client.close()
            await asyncio.sleep(0.2)
