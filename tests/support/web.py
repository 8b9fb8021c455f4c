"""A web server on a loopback port, which answers as it is told and records what it is asked."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    path: str
    headers: dict
    client_port: int
    body: bytes


class Reply(NamedTuple):
    """``body`` is bytes, or an iterable of them that is sent until the client hangs up."""

    body: object = b""
    headers: dict = {"Content-Type": "text/plain"}
    status: int = 200


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        # Not self.path, in which the leading slashes are merged.
        seen = Seen(self.requestline.split()[1], headers, self.client_address[1], sent)
        self.server.seen.append(seen)
        reply = self.server.routes.get(seen.path, self.server.routes.get("*", Reply(status=404)))
        body, headers, status = reply(seen) if callable(reply) else reply
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Connection": "close"}
        with suppress(OSError):
            self.send_response(status)
            for name, value in (framing | headers).items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [body] if whole else body:
                self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class WebServer(ThreadingHTTPServer):
    """``routes`` maps a path, or ``*``, to a ``Reply`` or a function from ``Seen`` to one."""

    request_queue_size = 512

    def __init__(self, routes, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes, self.seen, self.ended = dict(routes or {}), [], threading.Event()
        self.port = self.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def hang(self, seen):
        """A route that answers only when the server stops."""
        self.ended.wait()
        return Reply(status=503)

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


@contextmanager
def web_server(routes=None, tls=None):
    """A running ``WebServer``. ``tls`` is a server's ``SSLContext``."""
    with WebServer(routes, tls) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
