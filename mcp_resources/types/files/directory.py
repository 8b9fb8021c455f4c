"""The ``directory`` type: files on the server's disk, under ``DIRECTORY_ROOTS``."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import conf, front_matter, media
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.content import Child, Content
from mcp_resources.handlers.context import Context, ReadContext
from mcp_resources.handlers.registry import register
from mcp_resources.types.files import FileConfig, FileHandler
from mcp_resources.types.files.backends import BackEnd, Denied, Item, Kind, check_time
from mcp_resources.types.files.folders import background

_ABSENT = {errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL}
# Opening a pipe would wait for a writer. Windows has none of the first two, and only it the last.
_FLAGS = os.O_RDONLY | sum(
    getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
)


@dataclass(frozen=True, slots=True)
class Disk(BackEnd):
    """The tree under ``root``, which is a real path."""

    root: str

    def stat(self, ctx: Context, path: str) -> tuple[int, str]:
        with _translate_errors():
            *folders, name = path.split("/")
            place = self.root
            for folder in folders:
                if _kind(os.lstat(place := _inside(place, folder))) is not Kind.FOLDER:
                    raise NotFound
            found = os.lstat(_inside(place, name))
        if _kind(found) is not Kind.FILE:
            raise NotFound
        return found.st_size, _stamp(found)

    def list(self, ctx: Context, path: str) -> Iterator[Item]:
        with _translate_errors(), os.scandir(os.path.join(self.root, path)) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    found = entry.stat(follow_symlinks=False)
                    yield Item(entry.name, _kind(found), found.st_size, _stamp(found))

    def read(self, ctx: Context, path: str, limit: int) -> bytes:
        with _translate_errors(), open(path, "rb", opener=self._open) as file:
            if _kind(os.fstat(file.fileno())) is not Kind.FILE:
                raise NotFound
            return file.read(limit)

    def _open(self, path: str, flags: int) -> int:
        if os.open not in os.supports_dir_fd:
            return os.open(os.path.join(self.root, path), _FLAGS)
        # Step by step, so that a folder that became a link since ``stat`` leads nowhere.
        descriptor = os.open(self.root, _FLAGS)
        for name in path.split("/"):
            try:
                inner = os.open(name, _FLAGS, dir_fd=descriptor)
            finally:
                os.close(descriptor)
            descriptor = inner
        return descriptor


def _inside(folder: str, name: str) -> str:
    # On Windows "C:x" is on another drive, and "x:y" a second way to a file.
    if os.name == "nt" and ":" in name:
        raise NotFound
    return os.path.join(folder, name)


def _kind(found: os.stat_result) -> Kind:
    if stat.S_ISREG(found.st_mode):
        return Kind.FILE
    # A junction on Windows has a folder's mode.
    is_junction = getattr(found, "st_reparse_tag", 0) == 0xA0000003
    return Kind.FOLDER if stat.S_ISDIR(found.st_mode) and not is_junction else Kind.OTHER


def _stamp(found: os.stat_result) -> str:
    # A copy can keep the old modification time, but not the time of the inode's change.
    return f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


@contextmanager
def _translate_errors() -> Iterator[None]:
    """An ``OSError`` names the server's path, which no client may learn."""
    try:
        yield
    except PermissionError:
        raise Denied from None
    except (UnicodeError, IsADirectoryError):
        raise NotFound from None
    except OSError as error:
        if error.errno in _ABSENT:
            raise NotFound from None
        raise ReadError(f"The file cannot be read: {error.strerror}.") from None


# Above the default of MAX_CHILDREN: with one file too many, a listing would find nothing cached.
@lru_cache(maxsize=2**17)
def _summary(
    disk: BackEnd, path: str, stamp: str, kind: str, encoding: str
) -> front_matter.Summary:
    """What a Markdown file says of itself. It is read again only when its stamp changes."""
    ctx = background(conf.current().READ_TIMEOUT)
    if not front_matter.may_start(disk.read(ctx, path, front_matter.OPENING_BYTES)):
        return front_matter.Summary()
    data = disk.read(ctx, path, conf.current().MAX_CONTENT_BYTES)
    text = Content.from_file(data, kind, encoding).data
    return front_matter.summary(text if isinstance(text, str) else "")


class _Location(BaseModel):
    path: str = Field(
        max_length=4096,
        description="A file, or for a template a folder. A relative path starts at the first root.",
    )


@register("directory", label=_("Server folder"), description=_("Files on the server's disk."))
class DirectoryHandler(FileHandler):
    indexed = True
    index_interval = 60

    class Config(FileConfig, _Location):
        pass

    def list(self, ctx: ReadContext) -> Iterator[Child]:
        disk, encoding = self.folder(ctx.config, ctx.loaded).back_end, ctx.config.encoding
        for child in super().list(ctx):
            said = front_matter.Summary()
            if media.base_mime_type(child.mime_type) == "text/markdown":
                check_time(ctx)
                # A file that cannot be read is still listed, and reading it gives the cause.
                with suppress(ReadError):
                    said = _summary(disk, child.name, child.stamp, child.mime_type, encoding)
            yield replace(child, **said._asdict()) if any(said) else child

    def split(self, path: str) -> tuple[str, str]:
        return os.path.split(path)

    def locate(self, config: Any, loaded: None, folder: str) -> tuple[BackEnd, str]:
        # Resolved at every call, since a link on the way may have been pointed elsewhere.
        roots = [os.path.realpath(root) for root in conf.current().DIRECTORY_ROOTS if root]
        if roots:
            real = os.path.realpath(os.path.join(roots[0], folder))
            if os.path.join(real, "").startswith(tuple(os.path.join(root, "") for root in roots)):
                return Disk(real), ""
        raise ReadError(translate("The path is outside the folders that DIRECTORY_ROOTS allows."))
