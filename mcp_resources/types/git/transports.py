"""Carry a request to ``git-upload-pack`` and its answer back, over HTTP or SSH.

Both use the other types' clients, so they have the same address check, host keys and credentials.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import httpx2
from asgiref.sync import async_to_sync
from django.utils.translation import gettext as _

from mcp_resources.core import conf, network
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers import registry
from mcp_resources.handlers.context import Context
from mcp_resources.types import http, http_client
from mcp_resources.types.connections import Endpoint

if TYPE_CHECKING:
    import asyncssh

SERVICE = "git-upload-pack"
_REFS = f"/info/refs?service={SERVICE}"
_SSH_CHUNK_BYTES = 256 * conf.KIB


class Http:
    """Git's "smart" protocol, as in gitprotocol-http(5)."""

    def __init__(self, ctx: Context, url: str, endpoint: Endpoint | None) -> None:
        self._ctx, self._endpoint = ctx, endpoint
        self._url = (f"{endpoint.url}/{url.lstrip('/')}" if endpoint else url).rstrip("/")

    def exchange(self, request: bytes | None) -> bytes:
        """The answer to a request. With none, it is the list of refs."""
        try:
            return async_to_sync(self._exchange)(request)
        except TimeoutError as error:
            raise ReadError(network.explain(error)) from None
        except (httpx2.InvalidURL, UnicodeError):
            raise ReadError(_("That is not a valid URL.")) from None

    async def _exchange(self, request: bytes | None) -> bytes:
        async with asyncio.timeout(self._ctx.remaining):
            if request is None:
                return await self._refs()
            headers = {
                "Content-Type": f"application/x-{SERVICE}-request",
                "Accept": f"application/x-{SERVICE}-result",
            }
            url = f"{self._url}/{SERVICE}"
            async with http_client.send("POST", url, self._endpoint, headers, request) as response:
                return await _body(response, "result")

    async def _refs(self) -> bytes:
        url = httpx2.URL(self._url + _REFS)
        for _hop in range(http.MAX_REDIRECTS + 1):
            async with http_client.send("GET", url, self._endpoint, {}) as response:
                if not response.has_redirect_location:
                    # As git does, fetch from where a renamed repository has moved to.
                    self._url = str(url).removesuffix(_REFS)
                    return await _body(response, "advertisement")
                url = http.redirect_target(url, response.headers["location"], self._endpoint)
        raise ReadError(_("The server redirected more than %d times.") % http.MAX_REDIRECTS)


class Ssh:
    """Runs the service on the server. Each exchange has a session of its own."""

    def __init__(self, ctx: Context, url: str, endpoint: Endpoint) -> None:
        self._ctx, self._endpoint = ctx, endpoint
        base = endpoint.path
        self._path = f"{base.rstrip('/')}/{url.lstrip('/')}" if base else url

    def exchange(self, request: bytes | None) -> bytes:
        """The list of refs, and then the answer to a request if there is one."""
        if missing := registry.missing_module("sftp"):
            raise ReadError(_("SSH needs %s, which is not installed.") % missing)
        from mcp_resources.types.files import sftp_pool

        # git-shell takes only this quoting, and a leading "-" would make the path an option.
        path = "./" * self._path.startswith("-") + self._path
        command = "{} '{}'".format(SERVICE, path.replace("'", "'\\''").replace("!", "'\\!'"))

        async def run(ssh: "asyncssh.SSHClientConnection") -> bytes:
            process = await ssh.create_process(
                command, input=request or b"0000", encoding=None, stderr=asyncio.subprocess.DEVNULL
            )
            return await _limited(_chunks(process.stdout))

        if answer := sftp_pool.run_once(self._ctx, self._endpoint, run):
            return answer
        raise ReadError(_("There is no git repository there, or this account may not read it."))


async def _body(response: httpx2.Response, kind: str) -> bytes:
    if response.status_code == 404:
        raise ReadError(_("There is no git repository there, or it needs credentials."))
    if response.status_code != 200:
        raise http_client.bad_status(response.status_code)
    if http_client.mime_type(response) != f"application/x-{SERVICE}-{kind}":
        raise ReadError(_("That is not a git server's answer. Give the URL that git clones."))
    return await _limited(response.aiter_bytes())


async def _chunks(stream: "asyncssh.SSHReader[bytes]") -> AsyncIterator[bytes]:
    while chunk := await stream.read(_SSH_CHUNK_BYTES):
        yield chunk


async def _limited(chunks: AsyncIterator[bytes]) -> bytes:
    found, size, limit = [], 0, conf.current().MAX_IMPORT_BYTES
    async for chunk in chunks:
        if (size := size + len(chunk)) > limit:
            raise ReadError(_("The server sent more than the limit of %s bytes.") % f"{limit:,}")
        found.append(chunk)
    return b"".join(found)
