"""The ``sftp`` type: files over SSH."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, cast

import asyncssh
from asyncssh.constants import FILEXFER_TYPE_DIRECTORY, FILEXFER_TYPE_REGULAR
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import conf
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.registry import register
from mcp_resources.types.connections import Endpoint, named
from mcp_resources.types.files import BackEnd, FileConfig, Item, Kind, RelativePath, sftp_pool
from mcp_resources.types.files.backends import join
from mcp_resources.types.files.handler import PATH_HELP, RemoteFileHandler

_KINDS = {FILEXFER_TYPE_REGULAR: Kind.FILE, FILEXFER_TYPE_DIRECTORY: Kind.FOLDER}


@dataclass(frozen=True, slots=True)
class Sftp(BackEnd):
    """The tree under ``root``, which may be relative to the user's home folder."""

    endpoint: Endpoint
    root: str

    def stat(self, ctx: Context, path: str) -> tuple[int, str]:
        names = path.split("/")

        async def work(sftp: asyncssh.SFTPClient) -> asyncssh.SFTPAttrs:
            # Every folder on the way, in one round trip.
            steps = ["/".join(names[:end]) for end in range(1, len(names) + 1)]
            asked = (sftp.lstat(self._full_path(step)) for step in steps)
            answers = await asyncio.gather(*asked, return_exceptions=True)
            for step, found in zip(steps, answers, strict=True):
                # OpenSSH's answer to a name that is too long.
                if isinstance(found, asyncssh.SFTPBadMessage | asyncssh.SFTPFailure):
                    raise NotFound
                if isinstance(found, BaseException):
                    raise found
                if _KINDS.get(found.type) is not (Kind.FILE if step == path else Kind.FOLDER):
                    raise NotFound
                last = found
            return last

        found = sftp_pool.run(ctx, self.endpoint, work)
        return found.size or 0, _stamp(found)

    def list(self, ctx: Context, path: str) -> list[Item]:
        limit = conf.current().MAX_CHILDREN * 10

        async def work(sftp: asyncssh.SFTPClient) -> list[Item]:
            items = []
            async for each in sftp.scandir(self._full_path(path)):
                kind = _KINDS.get(each.attrs.type, Kind.OTHER)
                items.append(Item(str(each.filename), kind, each.attrs.size, _stamp(each.attrs)))
                if len(items) > limit:
                    raise ReadError(f"A folder holds more than the limit of {limit:,} names.")
            return items

        return sftp_pool.run(ctx, self.endpoint, work)

    def read(self, ctx: Context, path: str, limit: int) -> bytes:
        async def work(sftp: asyncssh.SFTPClient) -> bytes:
            data = b""
            # No "async with": after a timeout, closing would wait for the same silent server.
            file = await sftp.open(self._full_path(path), "rb")
            try:
                while len(data) < limit and (
                    chunk := await file.read(limit - len(data), len(data))
                ):
                    data += cast("bytes", chunk)
            except asyncssh.SFTPError:
                await file.close()
                raise
            await file.close()
            return data

        return sftp_pool.run(ctx, self.endpoint, work)

    def _full_path(self, path: str) -> str:
        return join(self.root or ".", path)


def _stamp(found: asyncssh.SFTPAttrs) -> str:
    return f"{found.size}:{found.mtime}:{found.mtime_ns}"


class _Location(BaseModel):
    connection: Annotated[str, named("sftp"), Field(min_length=1)]
    path: RelativePath = Field(default="", description=PATH_HELP)


@register("sftp", label=_("SFTP"), description=_("Files on a server that you reach over SSH."))
class SftpHandler(RemoteFileHandler):
    schemes = ("sftp",)

    class Config(FileConfig, _Location):
        pass

    def tree(self, endpoint: Endpoint, root: str, dotfiles: bool) -> BackEnd:
        return Sftp(endpoint, root)

    def sign_in(self, ctx: Context, endpoint: Endpoint) -> None:
        sftp_pool.sign_in(ctx, endpoint)
