"""SFTP sessions: one per connection, which carries many requests at once.

They live on an event loop of their own, so any thread can use them, and their encryption never
holds up the loop that serves clients.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import asyncssh

from mcp_resources.core import network
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.core.singleflight import SingleFlight
from mcp_resources.handlers.context import Context
from mcp_resources.types.connections import Endpoint, UnconfirmedHostKey, fingerprint
from mcp_resources.types.files.backends import IDLE_SECONDS, Denied

T = TypeVar("T")
Work = Callable[[asyncssh.SFTPClient], Awaitable[T]]

_DROPPED = (
    OSError,
    asyncssh.DisconnectError,
    asyncssh.SFTPConnectionLost,
    asyncssh.SFTPNoConnection,
)
_ABSENT = (
    *(asyncssh.SFTPNoSuchFile, asyncssh.SFTPNoSuchPath, asyncssh.SFTPNotADirectory),
    *(asyncssh.SFTPInvalidFilename, asyncssh.SFTPLinkLoop),
)


@dataclass(slots=True, eq=False)
class _Session:
    ssh: asyncssh.SSHClientConnection
    sftp: asyncssh.SFTPClient
    address: str
    users: int = 0
    expiry: asyncio.TimerHandle | None = None


_lock = threading.Lock()
_loop: tuple[threading.Thread, asyncio.AbstractEventLoop] | None = None
_sessions: dict[Endpoint, _Session] = {}
_opening: SingleFlight[Endpoint, _Session] = SingleFlight()


def run(ctx: Context, endpoint: Endpoint, work: Work[T]) -> T:
    """Call ``work`` with the pooled session. Retry with a new one if the server dropped it."""
    return _wait(ctx, lambda: _retrying(endpoint, work))


def sign_in(ctx: Context, endpoint: Endpoint) -> None:
    """Sign in outside the pool, and leave."""
    run_once(ctx, endpoint, lambda ssh: asyncio.sleep(0))


def run_once(
    ctx: Context, endpoint: Endpoint, work: Callable[[asyncssh.SSHClientConnection], Awaitable[T]]
) -> T:
    """Call ``work`` with an SSH connection of its own, on which SFTP is not started."""

    async def once() -> T:
        ssh, _address = await _connect(endpoint)
        try:
            return await work(ssh)
        finally:
            ssh.close()

    return _wait(ctx, once)


def _wait(ctx: Context, start: Callable[[], Awaitable[T]]) -> T:
    async def bounded() -> T:
        async with asyncio.timeout(ctx.remaining):
            return await start()

    ctx.check()
    try:
        return asyncio.run_coroutine_threadsafe(bounded(), _running_loop()).result()
    except _ABSENT:
        raise NotFound from None
    except asyncssh.SFTPPermissionDenied:
        raise Denied from None
    except asyncssh.PermissionDenied:
        raise ReadError("The server refused the user name, password or key.") from None
    except OSError as error:
        raise ReadError(network.explain(error)) from None
    except (asyncssh.ConnectionLost, asyncssh.SFTPConnectionLost, asyncssh.SFTPNoConnection):
        raise ReadError(network.explain(EOFError())) from None
    except asyncssh.Error as error:
        # Its text comes from the server, and could name a path.
        raise ReadError(f"The SSH request failed, with {type(error).__name__}.") from None


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None or not _loop[0].is_alive():  # A fork leaves the thread behind.
            _sessions.clear()
            loop = asyncio.new_event_loop()
            _loop = threading.Thread(target=loop.run_forever, name="mcp-sftp", daemon=True), loop
            _loop[0].start()
        return _loop[1]


async def _retrying(endpoint: Endpoint, work: Work[T]) -> T:
    async def pooled() -> _Session:
        _sessions[endpoint] = session = await _open(endpoint)
        _schedule_expiry(endpoint, session)
        return session

    if (session := _sessions.get(endpoint)) and network.is_allowed(endpoint.host, session.address):
        with suppress(*_DROPPED):
            return await _use(endpoint, session, work)
    return await _use(endpoint, await _opening.join(endpoint, pooled), work)


async def _use(endpoint: Endpoint, session: _Session, work: Work[T]) -> T:
    session.users += 1
    try:
        return await work(session.sftp)
    except (asyncio.CancelledError, *_DROPPED):
        # A timeout discards it too, since the connection may have died silently.
        _discard(endpoint, session)
        raise
    finally:
        session.users -= 1
        _schedule_expiry(endpoint, session)


def _schedule_expiry(endpoint: Endpoint, session: _Session) -> None:
    if session.expiry is not None:
        session.expiry.cancel()
    if _sessions.get(endpoint) is session:
        session.expiry = asyncio.get_running_loop().call_later(
            IDLE_SECONDS, _discard, endpoint, session
        )
    else:
        _discard(endpoint, session)


def _discard(endpoint: Endpoint, session: _Session) -> None:
    if _sessions.get(endpoint) is session:
        del _sessions[endpoint]
    if not session.users:
        session.ssh.abort()


async def _open(endpoint: Endpoint) -> _Session:
    ssh, address = await _connect(endpoint)
    try:
        return _Session(ssh, await ssh.start_sftp_client(path_errors="surrogateescape"), address)
    except BaseException:
        ssh.abort()
        raise


async def _connect(endpoint: Endpoint) -> tuple[asyncssh.SSHClientConnection, str]:
    *others, last = await network.aresolve(endpoint.host)
    for address in others:
        with suppress(OSError):
            return await _connect_at(endpoint, address, connect_timeout=5), address
    return await _connect_at(endpoint, last, connect_timeout=None), last


async def _connect_at(
    endpoint: Endpoint, address: str, connect_timeout: float | None
) -> asyncssh.SSHClientConnection:
    if not endpoint.host_key:
        raise await _unconfirmed(endpoint, address, connect_timeout)
    by_key = endpoint.auth == "key"
    try:
        keys = [_private_key(endpoint)] if by_key else None
        return await asyncssh.connect(
            address,
            endpoint.port,
            username=endpoint.username,
            password=None if by_key else endpoint.secret,
            client_keys=keys,
            known_hosts=([asyncssh.import_public_key(endpoint.host_key)], [], []),
            connect_timeout=connect_timeout,
            # Ignore the config, keys, agent and tickets of the account that runs this process.
            config=None,
            agent_path=None,
            gss_host=None,
            x509_trusted_certs=None,
        )
    except (asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed):
        raise await _unconfirmed(endpoint, address, connect_timeout) from None


def _private_key(endpoint: Endpoint) -> asyncssh.SSHKey:
    text = "\n".join(endpoint.secret.removeprefix("\ufeff").strip().splitlines())
    try:
        return asyncssh.import_private_key(text, endpoint.passphrase or None)
    except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError):
        raise ReadError(
            "The private key cannot be read. Give it in OpenSSH or PEM format, with its passphrase."
        ) from None


async def _unconfirmed(
    endpoint: Endpoint, address: str, connect_timeout: float | None
) -> ReadError:
    """The error that carries the server's key. Fetching it sends no credentials."""
    async with asyncio.timeout(connect_timeout):
        shown = await asyncssh.get_server_host_key(address, endpoint.port, config=None)
    if shown is None:
        return ReadError("The server shows no host key.")
    key = " ".join(shown.export_public_key().decode().split()[:2])
    state = "has changed" if endpoint.host_key else "is not confirmed yet"
    return UnconfirmedHostKey(f"The server's host key {state}. It is {fingerprint(key)}.", key)
