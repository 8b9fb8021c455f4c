"""Outbound HTTP for the ``http`` and ``mcp`` types: pooled, with address and size checks.

It uses a bare transport, which has no cookie jar, follows no redirect, reads no proxy from the
environment and logs no URL.
"""

import asyncio
import base64
import socket
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Hashable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from typing import Any, TypeVar, cast
from urllib.parse import unquote
from weakref import WeakValueDictionary

import httpcore2
import httpx2

from mcp_resources.core import conf, media, network, reply_memory
from mcp_resources.core.exceptions import ReadError, TooLarge
from mcp_resources.handlers.context import ReadContext
from mcp_resources.types.connections import Endpoint

T = TypeVar("T")

_IDLE_CONNECTIONS = 64
_NEXT_ADDRESS_SECONDS = 3
# A stream can be silent for days, and only a probe shows that a router has forgotten it.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]
if hasattr(socket, "TCP_KEEPIDLE"):
    _KEEP_ALIVE.append((socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60))

_locals: dict[asyncio.AbstractEventLoop, dict[Hashable, Any]] = {}
_limiters: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()
_default_ssl_context = cache(ssl.create_default_context)


class _AddressCheckingBackend(httpcore2.AnyIOBackend):
    """Connects to an address that was checked. TLS and ``Host`` still get the name."""

    async def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> Any:
        if not 0 < port <= 65_535:
            raise ReadError("The URL's port is not from 1 to 65535.")
        connect = partial(super().connect_tcp, port=port, socket_options=_KEEP_ALIVE)
        *others, last = await network.aresolve(host)
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await connect(address, timeout=_NEXT_ADDRESS_SECONDS)
        return await connect(last)


class _Transport(httpx2.AsyncHTTPTransport):
    def __init__(self, ssl_context: ssl.SSLContext) -> None:
        # The parent takes no network back end. It has no cap here, since requests to a server
        # that hangs would fill it: each entry has a cap of its own.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context,
            max_connections=None,
            max_keepalive_connections=_IDLE_CONNECTIONS,
            keepalive_expiry=30,
            network_backend=_AddressCheckingBackend(),
        )


async def loop_local(key: Hashable, make: Callable[[], T]) -> T:
    """The running event loop's object for a key. A trial read may have a loop of its own."""
    loop = asyncio.get_running_loop()
    if (values := _locals.get(loop)) is None:
        values = _locals[loop] = {}
        values[_until_shutdown] = keeper = _until_shutdown(loop)
        await anext(keeper)
    if key not in values:
        values[key] = make()
    return cast("T", values[key])


def request_limiter(ctx: ReadContext) -> asyncio.Semaphore:
    """The semaphore that limits an entry's requests, so a hung server cannot use every socket."""
    key = asyncio.get_running_loop(), ctx.binding.address
    return _limiters.setdefault(key, asyncio.Semaphore(conf.current().REQUESTS_PER_ENTRY))


@asynccontextmanager
async def send(
    method: str,
    url: httpx2.URL | str,
    endpoint: Endpoint | None,
    headers: Mapping[str, str],
    content: bytes | None = None,
) -> AsyncIterator[httpx2.Response]:
    """Make a request that is safe to repeat. Only the endpoint's own origin gets its secret."""
    request = httpx2.Request(method, url, headers=headers, content=content)
    request.headers.update({"User-Agent": "django-mcp-resources", "Accept-Encoding": "gzip"})
    context = _default_ssl_context()
    if endpoint is not None and origin(request.url) == origin(httpx2.URL(endpoint.url)):
        request.headers.update(_credentials(endpoint))
        context = endpoint.ssl_context
    # Each value of PRIVATE_HOSTS has its own pool, since connections are checked only once.
    key = context, *conf.current().PRIVATE_HOSTS
    transport = await loop_local(key, partial(_Transport, context))
    try:
        try:
            response = await transport.handle_async_request(request)
        except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
            # A server can drop an idle connection just as it is used.
            response = await transport.handle_async_request(request)
        response.request = request
        try:
            yield response
        finally:
            await response.aclose()
    except TimeoutError:
        raise
    except (httpx2.HTTPError, OSError) as error:
        raise ReadError(_explain(error)) from None


async def body(response: httpx2.Response, limit: int) -> bytes:
    """A response's bytes, or ``TooLarge`` as soon as they pass the limit once decompressed."""
    chunks, size = [], 0
    declared = response.headers.get("content-length", "")
    if not (declared.isdecimal() and int(declared) > limit):
        reply_memory.reserve(int(declared) if declared.isdecimal() else 0)
        async for chunk in response.aiter_bytes():
            if (size := size + len(chunk)) > limit:
                break
            reply_memory.reserve(size)
            chunks.append(chunk)
        else:
            return b"".join(chunks)
    raise TooLarge(conf.current().MAX_CONTENT_BYTES)


def origin(url: httpx2.URL) -> tuple[str, bytes, int | None]:
    """The scheme, host and port."""
    return url.scheme, url.raw_host, url.port


def mime_type(response: httpx2.Response) -> str:
    """A response's MIME type, without its parameters."""
    return media.base_mime_type(response.headers.get("content-type"))


def climbs(path: str) -> bool:
    """Whether a server could find a dot segment in a path, however it decodes it."""
    segments = unquote(unquote(path)).replace("\\", "/").split("/")
    return any(segment.partition(";")[0].strip() in (".", "..") for segment in segments)


def bad_status(status: int) -> ReadError:
    """The error for a status. It repeats no text that the server sent."""
    advice = " Check the connection's credentials." * (status in (401, 403))
    named = f"{status} {httpx2.codes.get_reason_phrase(status)}".strip()
    return ReadError(f"The server answered {named}.{advice}")


def _credentials(endpoint: Endpoint) -> dict[str, str]:
    if endpoint.auth == "password":
        pair = base64.b64encode(f"{endpoint.username}:{endpoint.secret}".encode())
        return {"Authorization": f"Basic {pair.decode()}"}
    if endpoint.auth == "bearer":
        return {"Authorization": f"Bearer {endpoint.secret}"}
    return {endpoint.header: endpoint.secret} if endpoint.auth == "header" else {}


def _explain(error: BaseException) -> str:
    if isinstance(error, httpx2.DecodingError):
        return "The server's reply cannot be decompressed."
    if isinstance(error, httpx2.ProtocolError):
        return "The server's reply broke off, or is not HTTP."
    # The socket's own error is at the bottom of the chain.
    while not isinstance(error, ssl.SSLError) and (cause := error.__cause__ or error.__context__):
        error = cause
    return network.explain(error)


async def _until_shutdown(loop: asyncio.AbstractEventLoop) -> AsyncGenerator[None]:
    # An event loop has no hook for its end, but it does close its generators.
    try:
        yield
    finally:
        for value in _locals.pop(loop).values():
            if isinstance(value, _Transport):
                await value.aclose()
