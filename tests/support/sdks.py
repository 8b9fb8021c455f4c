"""The official SDK's clients. Each gives a URI's text, or None if it is not listed or found."""

import asyncio
import json
import subprocess

import httpx2
import pytest

from tests.support.servers import ROOT

SDK1_PYTHON = ROOT / ".venv-sdk1" / "bin" / "python"
SDK1_PROGRAM = """
import asyncio, json, sys
from mcp import ClientSession, McpError
from mcp.client.websocket import websocket_client

async def main(url, uri):
    async with websocket_client(url) as streams, ClientSession(*streams) as session:
        await session.initialize()
        listed = uri in [str(each.uri) for each in (await session.list_resources()).resources]
        try:
            text = (await session.read_resource(uri)).contents[0].text
        except McpError as error:
            assert error.error.code == -32002, error
            text = None
        assert listed == (text is not None)
        print(json.dumps(text))

asyncio.run(main(*sys.argv[1:]))
"""


def read_over_websocket(url, token, uri):
    """With version 1.30, which cannot send headers and so needs a ticket."""
    if not SDK1_PYTHON.exists():
        pytest.skip("mcp 1.30 is not installed: run make setup")
    reply = httpx2.post(f"{url}/api/mcp/tickets/", headers=_bearer(token), verify=False)
    address = f"ws{url.removeprefix('http')}/mcp?ticket={reply.json()['ticket']}"
    command = [SDK1_PYTHON, "-W", "ignore", "-c", SDK1_PROGRAM, address, uri]
    return json.loads(subprocess.check_output(command, timeout=60))


def read_over_http(url, token, uri):
    """With version 2."""
    from mcp import Client, MCPError
    from mcp.client.streamable_http import streamable_http_client

    async def read():
        async with (
            httpx2.AsyncClient(headers=_bearer(token), verify=False, timeout=20) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            listed = uri in [each.uri for each in (await client.list_resources()).resources]
            try:
                text = (await client.read_resource(uri)).contents[0].text
            except MCPError as error:
                if error.data != {"uri": uri}:
                    raise
                text = None
            assert listed == (text is not None)
            return text

    return asyncio.run(read())


def _bearer(token):
    return {"Authorization": f"Bearer {token}"}
