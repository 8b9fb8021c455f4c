"""The servers that we are measured against, as uvicorn factories.

Each holds its documents in memory, has no authentication, and runs in its fastest documented
mode: stateless, with JSON responses and no logging.
"""

from typing import Any

from benchmarks import corpus


async def _page(name: str) -> str:
    return corpus.page(name)


def _page_sync(name: str) -> str:
    return corpus.page(name)


async def _add(a: int, b: int) -> int:
    return a + b


def _fill(server: Any, text_resource: Any, binary_resource: Any) -> None:
    for number in range(corpus.DOCUMENTS):
        fields = corpus.document_fields(number)
        uri, text = corpus.document_uri(number), corpus.text(number)
        server.add_resource(text_resource(uri=uri, text=text, mime_type="text/markdown", **fields))
    server.add_resource(text_resource(uri="large://text", name="text", text=corpus.large_text()))
    server.add_resource(binary_resource(uri="large://blob", name="blob", data=corpus.large_blob()))
    # First, since both peers try templates in the order that they were added.
    server.resource("sync://{name}", name="sync")(_page_sync)
    server.resource("async://{name}", name="async")(_page)
    for number in range(corpus.TEMPLATES):
        server.resource(corpus.template(number), name=f"table-{number}")(_page)
    server.tool(name="add")(_add)


def sdk() -> Any:
    """The official Python SDK."""
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.resources.types import BinaryResource, TextResource

    server = MCPServer("bench", log_level="WARNING")
    _fill(server, TextResource, BinaryResource)
    return server.streamable_http_app(json_response=True, stateless_http=True)


def fastmcp() -> Any:
    """FastMCP."""
    from fastmcp import FastMCP
    from fastmcp.resources import BinaryResource, TextResource

    server = FastMCP("bench")
    _fill(server, TextResource, BinaryResource)
    return server.http_app(path="/mcp", json_response=True, stateless_http=True)


def floor() -> Any:
    """Bare ASGI: the first document's reply for any request, with nothing parsed."""
    import orjson

    content = {"uri": corpus.document_uri(0), "text": corpus.text(0)}
    body = orjson.dumps({"jsonrpc": "2.0", "id": 0, "result": {"contents": [content]}})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    text = body.decode()

    async def application(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            await receive()
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": body})
        elif scope["type"] == "websocket":
            await receive()
            await send({"type": "websocket.accept"})
            while (await receive())["type"] == "websocket.receive":
                await send({"type": "websocket.send", "text": text})

    return application
