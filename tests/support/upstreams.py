"""An upstream MCP server built on the official SDK, in either era, on a loopback port."""

import asyncio
import base64
import socket
import threading
from contextlib import contextmanager

import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from mcp.shared.exceptions import MCPError

from tests.support.servers import eventually

STATELESS = "2026-07-28"
TEMPLATE = "cities://{country}/{city}{?units}"
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
GUIDE = {
    "uri": "docs://guide",
    "name": "guide",
    "title": "The guide",
    "description": "How things work",
    "mimeType": "text/markdown",
    "size": 7,
    "icons": [{"src": "https://example.com/guide.png"}],
    "annotations": {"audience": ["user"], "priority": 0.5},
    "_meta": {"com.example/owner": "docs"},
}


class Upstream:
    """Serves ``contents``, two a page, and some URIs that misbehave or ask for input."""

    def __init__(self, stateless):
        self.stateless = stateless
        self.contents = {
            "docs://guide": "# Guide",
            "docs://logo": b"\xfb\xff\xfe",
            "docs://find?q=a%20b#top": "found",
            "docs://café menu": "soup",
        }
        self.headers, self.reads, self.cancelled = [], [], threading.Event()
        self._listening, self._sessions = [], {}
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus)
        self._app = Server(
            "upstream",
            on_list_resources=self._list,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read,
            on_completion=self._complete,
            on_subscribe_resource=self._subscribe,
            on_unsubscribe_resource=self._unsubscribe,
            on_subscriptions_listen=self._on_listen,
        ).streamable_http_app()

    @property
    def subscribed(self):
        """The URIs that a client subscribes to now."""
        return {*self._sessions, *(uri for uris in list(self._listening) for uri in uris)}

    def change(self, uri, content):
        """Change a resource, and tell its subscribers."""
        self.contents[uri] = content
        asyncio.run_coroutine_threadsafe(self._announce(uri), self._loop).result(20)

    async def __call__(self, scope, receive, send):
        self._loop = asyncio.get_running_loop()
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            self.headers.append(headers)
            # What a server from before that revision says to it.
            if not self.stateless and headers.get("mcp-protocol-version") == STATELESS:
                await send({"type": "http.response.start", "status": 400})
                await send({"type": "http.response.body", "body": b"Unsupported version"})
                return
            if scope["method"] == "DELETE":
                self._sessions.clear()
        await self._app(scope, receive, send)

    async def _announce(self, uri):
        await self._bus.publish(ResourceUpdated(uri))
        if uri in self._sessions:
            await self._sessions[uri].send_resource_updated(uri)

    async def _list(self, ctx, params):
        start = int((params and params.cursor) or 0)
        page = [
            GUIDE if uri == GUIDE["uri"] else {"uri": uri, "name": uri, "mimeType": "no type"}
            for uri in list(self.contents)[start : start + 2]
        ]
        more = str(start + 2) if start + 2 < len(self.contents) else None
        return types.ListResourcesResult(resources=page, next_cursor=more)

    async def _list_templates(self, ctx, params):
        template = types.ResourceTemplate(uri_template=TEMPLATE, name="city", title="A city")
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def _complete(self, ctx, params):
        assert params.ref.uri == TEMPLATE
        cities = {"no": ["Oslo", "Bergen"], "fr": ["Orange"]}[params.context.arguments["country"]]
        values = [city for city in cities if city.startswith(params.argument.value)]
        return types.CompleteResult(completion=types.Completion(values=values))

    async def _read(self, ctx, params):
        uri = params.uri
        self.reads.append(uri)
        if uri == "odd://hang":
            try:
                await asyncio.Event().wait()
            finally:
                self.cancelled.set()
        if uri == "odd://slow":
            await asyncio.sleep(0.2)
            return _result({uri: "late"})
        if uri == "odd://fail":
            raise MCPError(-32603, f"Broken for {self.headers[-1].get('authorization')}")
        if uri == "odd://both":
            return _result({"docs://guide": "one", "docs://logo": b"two"})
        if uri == "odd://ask":
            return await (self._ask_in_rounds(params) if self.stateless else self._ask(ctx))
        if uri.startswith("cities://"):
            return _result({uri: uri})
        if uri not in self.contents:
            raise MCPError(-32602 if self.stateless else -32002, "Not found", {"uri": uri})
        return _result({uri: self.contents[uri]}, ttl_ms=5000, cache_scope="public")

    async def _ask(self, ctx):
        answers = [
            await ctx.session.elicit_form(question, FORM, ctx.request_id)
            for question in ("First name?", "Last name?")
        ]
        return _result({"odd://ask": " ".join(each.content["name"] for each in answers)})

    async def _ask_in_rounds(self, params):
        # Both rounds use one key, and the first answer survives only in the state.
        answer = (params.input_responses or {}).get("name")
        if answer and params.request_state != "start":
            text = f"{params.request_state} {answer.content['name']}"
            return _result({"odd://ask": text}, ttl_ms=5000, cache_scope="public")
        form = types.ElicitRequestFormParams(
            message="Last name?" if answer else "First name?", requested_schema=FORM
        )
        return types.InputRequiredResult(
            input_requests={"name": types.ElicitRequest(params=form)},
            request_state=answer.content["name"] if answer else "start",
        )

    async def _subscribe(self, ctx, params):
        self._sessions[params.uri] = ctx.session
        return types.EmptyResult()

    async def _unsubscribe(self, ctx, params):
        del self._sessions[params.uri]
        return types.EmptyResult()

    async def _on_listen(self, ctx, params):
        self._listening.append(uris := params.notifications.resource_subscriptions)
        try:
            return await self._listen(ctx, params)
        finally:
            self._listening.remove(uris)


def _result(contents, **hints):
    items = [
        {"uri": uri, "text": data, "mimeType": "text/markdown", "_meta": {"com.example/n": 1}}
        if isinstance(data, str)
        else {"uri": uri, "blob": base64.b64encode(data).decode(), "mimeType": "image/png"}
        for uri, data in contents.items()
    ]
    return types.ReadResourceResult(contents=items, **hints)


@contextmanager
def upstream_server(stateless=True, port=0):
    """A running ``Upstream``, with its ``port``. Its endpoint is ``/mcp``."""
    upstream = Upstream(stateless)
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        upstream.port = listener.getsockname()[1]
        config = uvicorn.Config(
            upstream, log_config=None, interface="asgi3", timeout_graceful_shutdown=0.05
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=asyncio.run, args=[server.serve([listener])], daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield upstream
        finally:
            server.should_exit = True
            thread.join(20)
