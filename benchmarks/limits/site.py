"""What the trials read and upload, and their ways to reach the server."""

import asyncio
import os
import struct
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import httpx2
import orjson

from benchmarks import catalogues, harness
from benchmarks.load import META, Http, Websocket

MIB = 2**20
RESOURCES, TEMPLATES = 3000, 1000


class Wire(Http):
    """HTTP that also takes bytes as they are, and keeps a refusal's advice."""

    retry_after = b""

    def on_header(self, name: bytes, value: bytes) -> None:
        if name == b"retry-after":
            self.retry_after = value

    def begin(self, framing: str) -> None:
        """Send the head of a request, whose body is the caller's to send."""
        self.chunks, self.reply = [], asyncio.Future()
        head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {next(self.tokens)}"
        self.transport.write(f"{head}\r\n{framing}\r\n\r\n".encode())

    async def status(self) -> int:
        await self.reply
        await self.close()
        return self.parser.get_status_code()


class Site:
    """A catalogue for the trials. Each connection is a new caller, with a full allowance."""

    port: int

    def __init__(self, files: Path) -> None:
        from django.contrib.auth import get_user_model

        (files / "under.txt").write_bytes(b"x" * (32 * MIB - 1024))
        (files / "over.txt").touch()
        os.truncate(files / "over.txt", 4096 * MIB)
        own = [
            catalogues.entry("file://{+path}", "directory", path=str(files)),
            catalogues.entry("echo://{name}", text="{{ name }}"),
            catalogues.entry("wait://{name}/{seconds}", "bench-wait"),
            catalogues.entry("fill://{name}/{size}", "bench-fill")
            | {"cache": {"serverTtlMs": 600_000}},
        ]
        more = (catalogues.entry(f"t://{n}/{{a}}", text="") for n in range(TEMPLATES - len(own)))
        fixed = (catalogues.entry(f"r://{n}", text="") for n in range(RESOURCES))
        harness.publish([*own, *more, *fixed])
        self.tokens = harness.tokens(40)
        (self.manager,) = harness.tokens(1, "manager", ["catalogue:manage"])
        get_user_model().objects.filter(username="manager-0").update(is_superuser=True)
        self.documents = {
            "under.docx": docx(255),
            "over.docx": docx(1024),
            "tags.docx": docx(255, b"<w:p></w:p>"),
            "under.png": png(8000),
            "over.png": png(100_000),
        }

    async def warm_up(self) -> None:
        """Have the server import what it needs, which is no trial's growth."""
        self.api = httpx2.AsyncClient(
            base_url=f"http://127.0.0.1:{self.port}/api/mcp/",
            headers={"Authorization": f"Bearer {self.manager}"},
            timeout=60,
            trust_env=False,
        )
        made = await self.api.post("datasources/", json={"slug": "limits"})
        self.source = made.raise_for_status().json()["id"]
        client = await self.http()
        await client.call("tools/call", name="fetch", arguments={"id": "echo://warm"})

    async def http(self) -> Wire:
        return await Wire.open(self.port, [self.tokens.pop()])

    async def socket(self) -> Websocket:
        return await Websocket.open(self.port, [self.tokens.pop()])

    async def index(self, name: str) -> dict[str, Any]:
        """Upload a document, and wait until it is indexed or has failed."""
        path = f"datasources/{self.source}/documents/"
        sent = await self.api.post(path, files={"files": (name, self.documents[name])})
        sent.raise_for_status()
        while True:
            await asyncio.sleep(0.1)
            for each in (await self.api.get(path)).json()["results"]:
                if each["name"] == name and each["state"] in ("indexed", "failed"):
                    return dict(each)


def request(method: str, id: int = 0, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params | {"_meta": META}}


async def flood(client: Websocket, uri: str, count: int, replies: int) -> list[Any]:
    """Send reads without waiting, and take this many replies."""

    async def send() -> None:
        for id in range(count):
            message = orjson.dumps(request("resources/read", id, uri=uri))
            await client.socket.send(message, text=True)

    async def receive() -> list[Any]:
        return [await client.receive() for _ in range(replies)]

    return (await asyncio.gather(send(), receive()))[1]


def docx(mib: int, filler: bytes = b"\0") -> bytes:
    """A short document, with a further part that unpacks to this size."""
    from tests.support import sources

    file = BytesIO(sources.docx("A short text."))
    with ZipFile(file, "a", ZIP_DEFLATED, compresslevel=1) as zipped:  # noqa: SIM117
        with zipped.open("word/embeddings/filler", "w") as member:
            for _ in range(mib):
                member.write(filler * (MIB // len(filler)))
    return file.getvalue()


def png(side: int) -> bytes:
    """A black square in full colour. Its rows stop after 64 million pixels."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    packer = zlib.compressobj(1)
    rows = [packer.compress(bytes(1 + 3 * side)) for _ in range(min(side, 64_000_000 // side))]
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    chunks = (header, b"".join([b"IDAT", *rows, packer.flush()]), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))
