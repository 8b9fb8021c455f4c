"""FTP and FTPS sessions, and their pool."""

import ftplib
import socket
import ssl
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from mcp_resources.core import network
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.context import Context
from mcp_resources.types.connections import Endpoint
from mcp_resources.types.files.backends import IDLE_SECONDS, Denied, check_time

T = TypeVar("T")

_CHUNK = 256 * 1024
_MAX_REPLY_LINES = 1000
_FAILURES = (OSError, EOFError, UnicodeError, ftplib.Error)

_lock = threading.Lock()
_idle: dict[Endpoint, list["FtpSession"]] = {}


class FtpSession(ftplib.FTP):
    """A control connection, in binary mode, that works within the deadline of ``ctx``."""

    sock: socket.socket

    def __init__(self, ctx: Context, endpoint: Endpoint) -> None:
        super().__init__()
        self.ctx, self.endpoint, self.last_used, self._lines = ctx, endpoint, 0.0, 0
        try:
            self._sign_in()
        except BaseException:
            self.close()
            raise

    def download(self, command: str, limit: int) -> bytes:
        """A command's data. Reaching ``limit`` bytes stops the transfer and closes the session."""
        self.timeout = self.ctx.remaining
        chunks, size = [], 0
        try:
            # ftplib connects to the control connection's peer, whatever address the server names.
            with self.transfercmd(command) as plain, self._secured(plain) as data:
                while chunk := data.recv(_CHUNK):
                    chunks.append(chunk)
                    if (size := size + len(chunk)) >= limit:
                        self.close()
                        return b"".join(chunks)
                    check_time(self.ctx)
                    data.settimeout(self.ctx.remaining)
                if isinstance(data, ssl.SSLSocket):
                    data.unwrap()
            self.voidresp()
        except ftplib.error_perm as error:
            raise Denied from error
        return b"".join(chunks)

    def putline(self, line: str) -> None:
        self._lines = 0
        super().putline(line)

    def getline(self) -> str:
        check_time(self.ctx)
        self._lines += 1
        if self._lines > _MAX_REPLY_LINES:
            raise ftplib.error_proto
        self.sock.settimeout(self.ctx.remaining)
        return super().getline()

    def _sign_in(self) -> None:
        endpoint = self.endpoint
        self.sock = network.connect(endpoint.host, endpoint.port, self.ctx.remaining)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.af, self.address = self.sock.family, self.sock.getpeername()[0]
        self._open_control_stream(secure=endpoint.implicit_tls)
        self.getresp()
        if endpoint.scheme == "ftps" and not endpoint.implicit_tls:
            try:
                self.voidcmd("AUTH TLS")
            except ftplib.error_perm:
                raise ReadError("The server does not offer TLS.") from None
            self._open_control_stream(secure=True)
        try:
            self.login(endpoint.username, endpoint.secret)
        except ftplib.error_perm:
            advice = " It may also demand FTPS." * (endpoint.scheme == "ftp")
            raise ReadError(f"The server refused the user name or password.{advice}") from None
        if endpoint.scheme == "ftps":
            self.voidcmd("PBSZ 0")
            self.voidcmd("PROT P")
        self.voidcmd("TYPE I")
        self.home = self.pwd()

    def _open_control_stream(self, *, secure: bool) -> None:
        if secure:
            context = self.endpoint.ssl_context
            self.sock = context.wrap_socket(self.sock, server_hostname=self.endpoint.host)
        self.file = self.sock.makefile("r", encoding="utf-8", errors="replace")

    def _secured(self, data: socket.socket) -> socket.socket:
        if not isinstance(self.sock, ssl.SSLSocket):
            return data
        data.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # vsftpd and FileZilla take a data connection only on the control connection's session.
        return self.sock.context.wrap_socket(
            data, server_hostname=self.endpoint.host, session=self.sock.session
        )


def run(
    ctx: Context, endpoint: Endpoint, work: Callable[[FtpSession], T], *, fresh: bool = False
) -> T:
    """Call ``work`` with a pooled session. Retry with a new one if the server dropped it."""
    try:
        if not fresh and (session := _take(endpoint)) is not None:
            try:
                return _use(ctx, session, work)
            except _FAILURES:
                check_time(ctx)
        return _use(ctx, FtpSession(ctx, endpoint), work)
    except (ftplib.error_temp, ftplib.error_perm) as error:
        # The reply's text could echo a secret or a path, and its code cannot.
        raise ReadError(f"The FTP server refused, with the code {str(error)[:3]}.") from None
    except (ftplib.Error, UnicodeError):
        raise ReadError("The server does not answer as an FTP server. Check the port.") from None
    except (OSError, EOFError) as error:
        raise ReadError(network.explain(error)) from None


def _use(ctx: Context, session: FtpSession, work: Callable[[FtpSession], T]) -> T:
    session.ctx = ctx
    try:
        result = work(session)
    except BaseException as error:
        if isinstance(error, ReadError) and isinstance(error.__cause__, ftplib.error_perm):
            # A refusal, such as of a missing file, leaves the session usable.
            _return_to_pool(session)
        else:
            session.close()
        raise
    _return_to_pool(session)
    return result


def _take(endpoint: Endpoint) -> FtpSession | None:
    oldest = time.monotonic() - IDLE_SECONDS
    with _lock:
        for key, sessions in list(_idle.items()):
            while sessions and sessions[0].last_used < oldest:
                sessions.pop(0).close()
            if not sessions:
                del _idle[key]
        session = _idle[endpoint].pop() if endpoint in _idle else None
    if session is not None and not network.is_allowed(endpoint.host, session.address):
        session.close()
        return None
    return session


def _return_to_pool(session: FtpSession) -> None:
    if session.file is not None:
        session.last_used = time.monotonic()
        with _lock:
            _idle.setdefault(session.endpoint, []).append(session)
