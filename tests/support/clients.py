"""One blocking MCP client over three transports, which checks every message's shape."""

import asyncio
import http.client
import itertools
import json
import os
import queue
import socket
import threading
import time
from contextlib import suppress

from mcp.shared.inbound import NAME_BEARING_METHODS, encode_header_value
from mcp_types import methods
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

STATELESS = "2026-07-28"
HANDSHAKES = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
REVISIONS = [STATELESS, *HANDSHAKES]
PATIENCE = 20


class RpcFailure(Exception):
    """An error reply."""

    def __init__(self, error):
        super().__init__(error)
        self.code, self.message, self.data = error["code"], error["message"], error.get("data")


class Client:
    """Sends requests in one revision. What else the server sends waits in ``backlog``."""

    def __init__(self, revision, capabilities):
        self.revision = revision
        self.stateless = revision == STATELESS
        self.capabilities = capabilities or {}
        self.inbox = queue.Queue()
        self.backlog = []
        self.closed = threading.Event()
        self.answer = None
        """Set it to a function from a server's request to its result, to answer questions."""
        self._ids = itertools.count(1)
        self._methods = {}

    def shake_hands(self):
        if not self.stateless:
            info = {"name": "tests", "version": "1"}
            self.introduction = self.call(
                "initialize",
                protocolVersion=self.revision,
                capabilities=self.capabilities,
                clientInfo=info,
            )
            self.notify("notifications/initialized")
        return self

    def message(self, method, /, **params):
        """A request, with the ``_meta`` that its revision demands."""
        if self.stateless:
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": self.revision,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
                **params.get("_meta", {}),
            }
        id = next(self._ids)
        self._methods[id] = method
        return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}

    def start(self, method, /, **params):
        """Send a request, and return its id."""
        message = self.message(method, **params)
        self.send(message)
        return message["id"]

    def finish(self, id):
        """The result of a request. Raises ``RpcFailure`` for an error."""
        reply = self.take(lambda each: each.get("id") == id and "method" not in each)
        if "error" in reply:
            raise RpcFailure(reply["error"])
        methods.validate_server_result(self._methods[id], self.revision, reply["result"])
        return reply["result"]

    def call(self, method, /, **params):
        """The result of a request, after as many round trips for input as it takes."""
        result = self.finish(self.start(method, **params))
        while result.get("resultType") == "input_required" and self.answer:
            asked = result.get("inputRequests", {})
            answers = {key: self.answer(question) for key, question in asked.items()}
            retry = {**params, "inputResponses": answers, "requestState": result["requestState"]}
            result = self.finish(self.start(method, **retry))
        return result

    def notify(self, method, /, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def cancel(self, id):
        self.notify("notifications/cancelled", requestId=id)

    def take(self, wanted=lambda message: True, seconds=PATIENCE):
        """The first message that ``wanted`` accepts. Raises ``queue.Empty`` if none comes."""
        for index, message in enumerate(self.backlog):
            if wanted(message):
                return self.backlog.pop(index)
        deadline = time.monotonic() + seconds
        while True:
            message = self.inbox.get(timeout=max(deadline - time.monotonic(), 0))
            if isinstance(message, dict) and "method" in message:
                parse = methods.parse_server_notification
                if "id" in message:
                    parse = methods.parse_server_request
                parse(message["method"], self.revision, message.get("params"))
                if "id" in message and self.answer:
                    self.send(
                        {"jsonrpc": "2.0", "id": message["id"], "result": self.answer(message)}
                    )
                    continue
            if wanted(message):
                return message
            self.backlog.append(message)

    def notification(self, method, seconds=PATIENCE):
        """The params of the next ``notifications/<method>``."""
        name = f"notifications/{method}"
        return self.take(lambda each: each.get("method") == name, seconds).get("params", {})

    def read(self, uri, **params):
        """The one content of a read."""
        (content,) = self.call("resources/read", uri=uri, **params)["contents"]
        return content

    def text(self, uri):
        return self.read(uri)["text"]

    def finds(self, uri):
        """Whether a read succeeds. Any error other than not found is raised."""
        try:
            self.call("resources/read", uri=uri)
        except RpcFailure as failure:
            if failure.data != {"uri": uri}:
                raise
            return False
        return True

    def pages(self, method, member):
        cursor = {}
        while True:
            page = self.call(method, **cursor)
            yield from page[member]
            if "nextCursor" not in page:
                return
            cursor = {"cursor": page["nextCursor"]}

    def resources(self):
        """Every resource's descriptor, by URI."""
        return {each["uri"]: each for each in self.pages("resources/list", "resources")}

    def templates(self):
        listed = self.pages("resources/templates/list", "resourceTemplates")
        return {each["uriTemplate"]: each for each in listed}

    def complete(self, template, variable, value="", **known):
        return self.call(
            "completion/complete",
            ref={"type": "ref/resource", "uri": template},
            argument={"name": variable, "value": value},
            context={"arguments": known},
        )["completion"]["values"]

    def subscribe(self, *uris):
        """Listen for list changes and these URIs, and return those that were accepted."""
        if self.stateless:
            wanted = {"resourcesListChanged": True, "resourceSubscriptions": list(uris)}
            self.listening = self.start("subscriptions/listen", notifications=wanted)
            agreed = self.notification("subscriptions/acknowledged")["notifications"]
            return agreed["resourceSubscriptions"]
        self.open_stream()
        accepted = []
        for uri in uris:
            with suppress(RpcFailure):
                self.call("resources/subscribe", uri=uri)
                accepted.append(uri)
        return accepted

    def open_stream(self):
        """Be able to get notifications. Only HTTP has something to do for it."""

    def send(self, message):
        self.send_raw(json.dumps(message))

    def _spawn(self, function, *args):
        threading.Thread(target=function, args=args, daemon=True).start()


class WebsocketClient(Client):
    def __init__(self, server, token, revision, *, path="/mcp", capabilities=None, headers=None):
        super().__init__(revision, capabilities)
        self.socket = connect(
            f"ws://127.0.0.1:{server.port}{path}",
            subprotocols=["mcp"],
            additional_headers=_headers(token, headers),
            max_size=None,
            proxy=None,
        ).__enter__()
        self._spawn(self._listen)

    def send_raw(self, text):
        self.socket.send(text)

    def close(self):
        self.socket.close()

    def _listen(self):
        with suppress(ConnectionClosed):
            for frame in self.socket:
                self.inbox.put(json.loads(frame))
        self.closed.set()


class HttpClient(Client):
    """Give it a list of servers, and its requests alternate between them."""

    def __init__(self, server, token, revision, *, path="/mcp", capabilities=None, headers=None):
        super().__init__(revision, capabilities)
        self.servers = itertools.cycle(server if isinstance(server, list) else [server])
        self.path = path
        self.headers = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": revision,
            **_headers(token, headers),
        }
        self.status = None
        self._sockets = {}

    def send(self, message):
        headers, id = {}, None
        if isinstance(message, dict) and "method" in message:
            id, params = message.get("id"), message.get("params")
            if self.stateless:
                headers["Mcp-Method"] = message["method"]
                key = NAME_BEARING_METHODS.get(message["method"])
                if isinstance(params, dict) and isinstance(params.get(key), str):
                    headers["Mcp-Name"] = encode_header_value(params[key])
        self.send_raw(json.dumps(message), headers, id)

    def send_raw(self, text, headers=None, id=None):
        connection = self._request("POST", text.encode(), headers or {}, id)
        if id is None:
            self._listen(connection)
        else:
            self._spawn(self._listen, connection)

    def cancel(self, id):
        if self.stateless:
            self._hang_up(self._sockets[repr(id)])
        else:
            super().cancel(id)

    def open_stream(self):
        if repr("stream") not in self._sockets:
            connection = self._request("GET", None, {}, "stream")
            response = connection.getresponse()
            assert response.status == 200, response.read()
            self._spawn(self._events, response, True)

    def close(self):
        for each in list(self._sockets.values()):
            self._hang_up(each)

    def _hang_up(self, sock):
        with suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)

    def _request(self, method, body, headers, id):
        connection = http.client.HTTPConnection("127.0.0.1", next(self.servers).port)
        connection.request(method, self.path, body, self.headers | headers)
        self._sockets[repr(id)] = connection.sock
        return connection

    def _listen(self, connection):
        with suppress(OSError, http.client.HTTPException):
            response = connection.getresponse()
            self.status = response.status
            if session := response.getheader("Mcp-Session-Id"):
                self.headers["Mcp-Session-Id"] = session
            if response.getheader("Content-Type") == "text/event-stream":
                self._events(response, False)
            elif body := response.read():
                self.inbox.put(json.loads(body))
        connection.close()

    def _events(self, response, lasting):
        with suppress(OSError, http.client.HTTPException), response:
            for line in response:
                if line.startswith(b"data:"):
                    lasting = lasting or b"subscriptions/acknowledged" in line
                    self.inbox.put(json.loads(line[len(b"data:") :]))
        if lasting:
            self.closed.set()


class StdioClient(Client):
    """Talks through real pipes to the stdio transport, on a ``ThreadServer``'s event loop."""

    def __init__(self, server, token, revision, *, path="/mcp", capabilities=None, headers=None):
        from mcp_resources.auth.credentials import TokenCredential
        from mcp_resources.transports import stdio

        super().__init__(revision, capabilities)
        (its_input, self.input), (self.output, its_output) = _pipe(), _pipe()
        slug = path.removeprefix("/mcp").strip("/") or None
        serving = stdio.serve(
            its_input, its_output, token and TokenCredential(token.encode()), slug
        )
        self.serving = asyncio.run_coroutine_threadsafe(serving, server.loop)
        self.serving.add_done_callback(lambda _: its_output.close())
        self._spawn(self._listen)

    def send_raw(self, text):
        self.input.write(text.encode() + b"\n")
        self.input.flush()

    def close(self):
        with suppress(OSError):
            self.input.close()

    def _listen(self):
        with self.output:
            for line in self.output:
                self.inbox.put(json.loads(line))
        self.closed.set()


TRANSPORTS = {"websocket": WebsocketClient, "http": HttpClient, "stdio": StdioClient}


def _headers(token, extra):
    return {**({"Authorization": f"Bearer {token}"} if token else {}), **(extra or {})}


def _pipe():
    reader, writer = os.pipe()
    return os.fdopen(reader, "rb"), os.fdopen(writer, "wb")
