"""MCP over standard streams: one JSON-RPC message per line, in UTF-8."""

import asyncio
import codecs
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO

from mcp_resources.auth.credentials import Credential
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import RpcError
from mcp_resources.server.clients.duplex import Connection
from mcp_resources.server.runtime import current_runtime


class _Streams(Connection):
    output: BinaryIO
    writer: ThreadPoolExecutor

    async def write(self, data: bytes) -> None:
        await asyncio.get_running_loop().run_in_executor(self.writer, self._write_line, data)

    def _write_line(self, data: bytes) -> None:
        self.output.write(data + b"\n")
        self.output.flush()


async def serve(
    input: BinaryIO, output: BinaryIO, credential: Credential | None, slug: str | None = None
) -> None:
    """Serve one client until its input ends. Raises ``RpcError`` if the server ends it."""
    runtime = current_runtime()
    auth = await runtime.authenticate(credential, None)
    runtime.view(auth.principal, slug)
    streams = _Streams(runtime, auth, slug, {}, None)
    streams.output, streams.writer = output, ThreadPoolExecutor(1, "mcp-stdout")
    # Threads, because Windows cannot wait on a pipe from the event loop.
    lines: asyncio.Queue[bytes | RpcError | None] = asyncio.Queue(1)
    arguments = (input, runtime.settings.MAX_MESSAGE_BYTES, lines, asyncio.get_running_loop())
    threading.Thread(target=_read_lines, args=arguments, name="mcp-stdin", daemon=True).start()

    async def read() -> bytes | None:
        while isinstance(line := await lines.get(), RpcError):
            await streams.write(jsonrpc.error(None, line, streams.revision))
        return line

    try:
        await streams.serve(read, finish=True)
    finally:
        streams.writer.shutdown(wait=False)
    if streams.close_reason is not None:
        raise streams.close_reason


def _read_lines(
    input: BinaryIO,
    limit: int,
    lines: asyncio.Queue[bytes | RpcError | None],
    loop: asyncio.AbstractEventLoop,
) -> None:
    def put(item: bytes | RpcError | None) -> None:
        asyncio.run_coroutine_threadsafe(lines.put(item), loop).result()

    # The loop has closed, or has cancelled the put.
    with suppress(RuntimeError, CancelledError):
        while line := input.readline(limit + len(b"\r\n")):
            if len(line.rstrip(b"\r\n")) > limit:
                while line and not line.endswith(b"\n"):
                    line = input.readline(limit)
                put(jsonrpc.too_large(limit))
            elif line := line.removeprefix(codecs.BOM_UTF8).strip():
                put(line)
        put(None)
