"""A Streamable HTTP client for upstream MCP servers, stateless or with a handshake.

The SDK's client declares its capabilities once, cannot tell whose request a question belongs
to, and has no limit on a JSON reply. A proxy needs all three per call.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from itertools import count
from typing import Any

import httpx2
import orjson
from mcp.shared.inbound import encode_header_value

from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError, TooLarge
from mcp_resources.protocol import errors, revisions
from mcp_resources.protocol.revisions import LATEST, LATEST_HANDSHAKE, REVISIONS
from mcp_resources.types import http_client
from mcp_resources.types.connections import Endpoint
from mcp_resources.types.redaction import redactor

Json = dict[str, Any]
Answerer = Callable[[Json], Any]

_CLIENT = {"name": "django-mcp-resources", "version": "1"}
_CLOSE_SECONDS = 5
_closing_tasks: set[asyncio.Task[None]] = set()


class Rejected(ReadError):
    """The upstream answered with a JSON-RPC error."""

    def __init__(self, error: Json, endpoint: Endpoint) -> None:
        message = redactor(endpoint).text(str(error.get("message")))[:300]
        super().__init__(f"The upstream server answered with an error: {message}")
        self.code, self.data = error.get("code"), error.get("data")


class SessionLost(ReadError):
    """The upstream does not know this session or revision, as after a restart."""


def invalid_reply() -> ReadError:
    """The error for a reply that breaks the protocol."""
    return ReadError("The upstream server's reply is not valid MCP.")


def member(parent: Any, name: str, kind: type[Any]) -> Any:
    """A member of an upstream's JSON object, which is empty if it is absent."""
    if not isinstance(parent, dict):
        raise invalid_reply()
    value = parent.get(name)
    if value is not None and not isinstance(value, kind):
        raise invalid_reply()
    return kind() if value is None else value


class Session:
    """A session with an upstream. In the stateless revision it holds no session id."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.revision = LATEST
        self.features: Json = {}
        self._headers = {"MCP-Protocol-Version": LATEST.name}
        self._ids = count(1)

    @classmethod
    async def open(cls, endpoint: Endpoint, capabilities: Json) -> "Session":
        """Try the stateless revision, and fall back to a handshake with these capabilities."""
        session = cls(endpoint)
        try:
            found = await session.call("server/discover", {})
        except (Rejected, SessionLost):
            found = {}
        if LATEST.name not in member(found, "supportedVersions", list):
            found = await session._shake_hands(capabilities)
        session.features = member(found, "capabilities", dict)
        return session

    async def call(
        self,
        method: str,
        params: Json,
        capabilities: Json | None = None,
        answer: Answerer | None = None,
    ) -> Json:
        """A request's result. ``answer`` takes the questions of a handshake upstream."""
        id, reply = next(self._ids), None
        try:
            async with self.stream(self.request(method, params, capabilities, id)) as messages:
                # Read on past the reply, since only a drained connection is used again.
                async with asyncio.timeout(None) as patience:
                    async for message in messages:
                        if "method" in message:
                            await self.serve(message, answer)
                        elif message.get("id") in (id, None) or "error" in message:
                            reply = message
                            patience.reschedule(asyncio.get_running_loop().time() + 0.05)
        except BaseException as error:
            if reply is None and not self.revision.stateless and not isinstance(error, ReadError):
                # In these revisions, hanging up does not cancel.
                self._in_background("POST", _message("notifications/cancelled", {"requestId": id}))
            if reply is None or not isinstance(error, TimeoutError | ReadError):
                raise
        if reply is None:
            raise ReadError("The upstream server hung up before it answered.")
        if "error" in reply:
            raise Rejected(member(reply, "error", dict), self.endpoint)
        result: Json = member(reply, "result", dict)
        return result

    def request(
        self, method: str, params: Json, capabilities: Json | None = None, id: int | None = None
    ) -> Json:
        """A request in this session's revision."""
        if self.revision.stateless:
            meta = {
                revisions.VERSION_KEY: self.revision.name,
                revisions.CAPABILITIES_KEY: capabilities or {},
                "io.modelcontextprotocol/clientInfo": _CLIENT,
            }
            params = params | {"_meta": meta}
        return _message(method, params) | {"id": id or next(self._ids)}

    @asynccontextmanager
    async def stream(self, message: Json | None) -> AsyncIterator[AsyncIterator[Json]]:
        """The messages that answer this one, or with None those of a handshake's GET stream."""
        async with self._send("POST" if message else "GET", message) as response:
            if message and message.get("method") == "initialize":
                id = response.headers.get("mcp-session-id")
                self._headers.update({"Mcp-Session-Id": id} if id else {})
            async with aclosing(self._messages(response)) as messages:
                if not response.is_success:
                    await self._refuse(response.status_code, messages)
                yield messages

    async def serve(self, message: Json, answer: Answerer | None = None) -> None:
        """Answer a handshake upstream's own request. A notification needs nothing."""
        if "id" not in message:
            return
        reply: Json = {"result": {}}
        if message["method"] != "ping":
            refusal = {"code": errors.METHOD_NOT_FOUND, "message": "Nobody is here to ask."}
            reply = {"result": answer(message)} if answer else {"error": refusal}
        await self._tell("POST", {"jsonrpc": "2.0", "id": message["id"], **reply})

    def close(self) -> None:
        """Tell the upstream that this session has ended."""
        if "Mcp-Session-Id" in self._headers:
            self._in_background("DELETE", None)

    async def end(self) -> None:
        """``close``, for an event loop that will not last until it is done."""
        if "Mcp-Session-Id" in self._headers:
            await self._try_to_tell("DELETE", None)

    async def _shake_hands(self, capabilities: Json) -> Json:
        self.revision, self._headers = LATEST_HANDSHAKE, {}
        offer = {"capabilities": capabilities, "clientInfo": _CLIENT}
        result = await self.call("initialize", offer | {"protocolVersion": self.revision.name})
        revision = REVISIONS.get(member(result, "protocolVersion", str))
        if revision is None or revision.stateless:
            raise ReadError("The upstream server speaks no revision of MCP that this one does.")
        self.revision, self._headers["MCP-Protocol-Version"] = revision, revision.name
        await self._tell("POST", _message("notifications/initialized", {}))
        return result

    def _send(self, verb: str, message: Json | None) -> Any:
        accept = "text/event-stream" if verb == "GET" else "application/json, text/event-stream"
        headers = {**self._headers, "Accept": accept}
        if message is not None:
            headers["Content-Type"] = "application/json"
            if self.revision.stateless and "method" in message:
                headers["Mcp-Method"] = message["method"]
                if message["method"] == "resources/read":
                    headers["Mcp-Name"] = encode_header_value(message["params"]["uri"])
        # A server that wants the closing slash would redirect without it.
        url = self.endpoint.url + "/" * self.endpoint.path.endswith("/")
        content = None if message is None else orjson.dumps(message)
        return http_client.send(verb, url, self.endpoint, headers, content)

    async def _tell(self, verb: str, message: Json | None) -> None:
        async with self._send(verb, message) as response:
            await http_client.body(response, _largest_message())

    async def _try_to_tell(self, verb: str, message: Json | None) -> None:
        with suppress(ReadError, TimeoutError):
            await asyncio.wait_for(self._tell(verb, message), _CLOSE_SECONDS)

    def _in_background(self, verb: str, message: Json | None) -> None:
        task = asyncio.create_task(self._try_to_tell(verb, message))
        _closing_tasks.add(task)
        task.add_done_callback(_closing_tasks.discard)

    async def _messages(self, response: httpx2.Response) -> AsyncGenerator[Json]:
        if http_client.mime_type(response) != "text/event-stream":
            yield _parse(await http_client.body(response, _largest_message()))
            return
        try:
            async for event in httpx2.EventSource(response, _largest_message()):
                if event.data:
                    yield _parse(event.data)
        except httpx2.SSEError:
            raise TooLarge(conf.current().MAX_CONTENT_BYTES) from None

    async def _refuse(self, status: int, messages: AsyncIterator[Json]) -> None:
        error: Json = {}
        with suppress(ReadError):
            error = member(await anext(messages, {}), "error", dict)
        # The stateless revision gives these errors a status other than 200.
        of_request = (errors.INVALID_PARAMS, errors.METHOD_NOT_FOUND, errors.MISSING_CAPABILITY)
        if status in (400, 404, 405, 406, 422) and error.get("code") not in of_request:
            raise SessionLost(str(http_client.bad_status(status)))
        if error and status not in (401, 403):
            raise Rejected(error, self.endpoint)
        raise http_client.bad_status(status)


def _message(method: str, params: Mapping[str, Any]) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def _largest_message() -> int:
    # Base64 and JSON's escapes make a message larger than its content.
    return max(2 * conf.current().MAX_CONTENT_BYTES, conf.current().MAX_MESSAGE_BYTES)


def _parse(data: bytes | str) -> Json:
    with suppress(orjson.JSONDecodeError):
        if isinstance(message := orjson.loads(data), dict):
            return message
    raise invalid_reply()
