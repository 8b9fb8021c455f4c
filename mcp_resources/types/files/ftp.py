"""The ``ftp`` type: files over FTP or FTPS."""

import ftplib
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import conf
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.registry import register
from mcp_resources.types.connections import Endpoint, named
from mcp_resources.types.files import BackEnd, FileConfig, Item, Kind, RelativePath, ftp_pool
from mcp_resources.types.files.backends import Denied, join
from mcp_resources.types.files.ftp_pool import FtpSession
from mcp_resources.types.files.handler import PATH_HELP, RemoteFileHandler

# LIST, because vsftpd has no MLSD, and other servers' MLSD shows a link as its target.
_UNIX = re.compile(
    # Past the link count and the owner, or "2 0 root 4096" would be a size and a date.
    r"(?P<kind>[a-zA-Z\-])[rwxsStTlL\-]{9}[^\s\d]? *+\S++ ++\S++.{0,200}? (?P<size>\d+) +"
    r"(?:(?:[^\W\d]+\.? +\d\d?|\d\d? +[^\W\d]+\.?) +(?:\d{4}|\d\d?:\d\d)|[\d\-]{10} \d\d:\d\d)"
    r" (?P<name>.+)"
)
_WINDOWS = re.compile(r"[\d\-/]{8,10} +[\d:]{5} ?(?:[AP]M)? +(?P<size><\w+>|\d+) +(?P<name>.+)")
_KINDS = {"-": Kind.FILE, "d": Kind.FOLDER, "<DIR>": Kind.FOLDER}
_LINE_BYTES = 512


def parse_listing(listing: bytes) -> list[Item]:
    """The answer to LIST, in the style of Unix or of Windows."""
    lines = re.findall(r"[^\r\n]+", listing.decode(errors="surrogateescape"))
    items = []
    for line in lines:
        if found := _UNIX.fullmatch(line):
            kind, name = _KINDS.get(found["kind"], Kind.OTHER), found["name"]
            name = name.partition(" -> ")[0] if found["kind"] == "l" else name
            items.append(Item(name, kind, int(found["size"][:20])))
        elif (found := _WINDOWS.fullmatch(line)) and found["size"].isdigit():
            items.append(Item(found["name"], Kind.FILE, int(found["size"][:20])))
        elif found:
            items.append(Item(found["name"], _KINDS.get(found["size"], Kind.OTHER)))
    if not items and any(not line.startswith("total ") for line in lines):
        raise ReadError("The server lists folders in a style that is neither Unix nor Windows.")
    return items


@dataclass(frozen=True, slots=True)
class Ftp(BackEnd):
    """The tree under ``root``, which may be relative to the folder that signing in leads to."""

    sees_links = False

    endpoint: Endpoint
    root: str
    dotfiles: bool

    def stat(self, ctx: Context, path: str) -> tuple[int, str]:
        def work(session: FtpSession) -> tuple[int, str]:
            full_path, modified = self._full_path(session, path), ""
            try:
                size = session.sendcmd(f"SIZE {full_path}")[4:].strip()
            except ftplib.error_perm as error:
                if not str(error).startswith("55"):
                    raise
                raise NotFound from error
            if not re.fullmatch(r"[0-9]{1,20}", size):
                raise ftplib.error_proto
            with suppress(ftplib.error_perm):
                modified = session.sendcmd(f"MDTM {full_path}")[4:40]
            return int(size), f"{size}:{modified}"

        return ftp_pool.run(ctx, self.endpoint, work)

    def list(self, ctx: Context, path: str) -> list[Item]:
        limit = conf.current().MAX_CHILDREN * _LINE_BYTES

        def work(session: FtpSession) -> bytes:
            # LIST would take a path's "*" and "[" for a pattern.
            try:
                session.cwd(self._full_path(session, path))
            except ftplib.error_perm as error:
                # FTP has one code for missing and forbidden, and a listed folder is not missing.
                raise (Denied if path else NotFound) from error
            return session.download("LIST -a" if self.dotfiles else "LIST", limit)

        listing = ftp_pool.run(ctx, self.endpoint, work)
        if len(listing) >= limit:
            raise ReadError(f"A folder's listing is larger than the limit of {limit:,} bytes.")
        return parse_listing(listing)

    def read(self, ctx: Context, path: str, limit: int) -> bytes:
        def work(session: FtpSession) -> bytes:
            return session.download(f"RETR {self._full_path(session, path)}", limit)

        return ftp_pool.run(ctx, self.endpoint, work)

    def _full_path(self, session: FtpSession, path: str) -> str:
        return posixpath.join(session.home, join(self.root, path))


class _Location(BaseModel):
    connection: Annotated[str, named("ftp", "ftps"), Field(min_length=1)]
    path: RelativePath = Field(default="", description=PATH_HELP)


@register("ftp", label=_("FTP"), description=_("Files on an FTP or FTPS server."))
class FtpHandler(RemoteFileHandler):
    schemes = ("ftp", "ftps")

    class Config(FileConfig, _Location):
        pass

    def tree(self, endpoint: Endpoint, root: str, dotfiles: bool) -> BackEnd:
        return Ftp(endpoint, root, dotfiles)

    def sign_in(self, ctx: Context, endpoint: Endpoint) -> None:
        ftp_pool.run(ctx, endpoint, FtpSession.close, fresh=True)
