"""The files of one entry: the only way from a path to a back end."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from mcp_resources.core import conf, reply_memory
from mcp_resources.core.access import ANONYMOUS
from mcp_resources.core.exceptions import NotFound, ReadError, TooLarge
from mcp_resources.handlers.context import Call, Context
from mcp_resources.types.files import canonical_paths
from mcp_resources.types.files.backends import BackEnd, Denied, Item, Kind, check_time, join
from mcp_resources.types.files.selection import Selection, fold

MISSING = "The folder does not exist, or is a file or a link."


class FileInfo(NamedTuple):
    """A file that clients can read. ``stamp`` changes when the file does."""

    path: str
    size: int
    stamp: str


@dataclass(frozen=True, slots=True)
class Folder:
    """The chosen files under ``prefix`` on a back end. Every method blocks."""

    back_end: BackEnd
    prefix: str
    selection: Selection

    def stat(self, ctx: Context, path: str) -> FileInfo:
        """One file, or ``NotFound``."""
        if not self.selection.has(path):
            raise NotFound
        full_path = join(self.prefix, path)
        size, stamp = self.back_end.stat(ctx, full_path)
        canonical_paths.confirm_file(ctx, self.back_end, full_path)
        return FileInfo(path, size, stamp)

    def fetch(self, ctx: Context, path: str, limit: int | None = None) -> bytes:
        """A file's bytes. One over the limit is refused before it is read."""
        limit = limit or conf.current().MAX_CONTENT_BYTES
        if (size := self.stat(ctx, path).size) > limit:
            raise TooLarge(limit)
        reply_memory.reserve(size)
        full_path = join(self.prefix, path)
        data = self.back_end.read(ctx, full_path, size + 1)
        if len(data) > size:  # It has grown, or is kept compressed.
            data = self.back_end.read(ctx, full_path, limit + 1)
        if len(data) > limit:
            raise TooLarge(limit)
        return data

    def check(self, ctx: Context) -> None:
        """Raise ``ReadError`` unless the folder can be listed."""
        next(self._list(ctx, ""), None)

    def is_gone(self, ctx: Context) -> bool:
        """Whether the folder itself has disappeared. One that cannot be listed has not."""
        try:
            self.check(ctx)
        except ReadError as error:
            return str(error) == MISSING
        return False

    def files(self, ctx: Context, *, strict: bool = False) -> Iterator[tuple[str, Item]]:
        """Each file at any depth. A denied folder is skipped, or with ``strict`` raises."""
        pending = [""]
        while pending:
            above = pending.pop()
            try:
                for item in self._list(ctx, above):
                    if item.kind is Kind.FILE:
                        yield above + item.name, item
                    else:
                        pending.append(f"{above}{item.name}/")
            except Denied as error:
                if strict or not above:
                    raise ReadError(f'"{above or "."}" cannot be listed. {error}') from None

    def complete(self, ctx: Context, typed: str) -> list[str]:
        """The files, and the folders with a closing "/", whose paths start like this."""
        folder, slash, start = typed.rpartition("/")
        if slash and not self.selection.has(folder, folder=True):
            return []
        try:
            canonical_paths.confirm(ctx, self.back_end, join(self.prefix, folder), Kind.FOLDER)
            names = canonical_paths.names(ctx, self.back_end, join(self.prefix, folder))
        except (NotFound, Denied):
            return []
        above, start = folder + slash, fold(start)
        return sorted(
            above + name + "/" * (kind is Kind.FOLDER)
            for name, kind in names.items()
            if fold(name).startswith(start) and self._includes(above, name, kind)
        )

    def walk(self, *, timeout: float = 600) -> list[FileInfo]:
        """Every file with its stamp, outside a request. Raises if any folder cannot be listed."""
        ctx, found = background(timeout), []
        for path, item in self.files(ctx, strict=True):
            if item.stamp and item.size is not None:
                found.append(FileInfo(path, item.size, item.stamp))
            else:
                with suppress(NotFound):
                    found.append(FileInfo(path, *self.back_end.stat(ctx, join(self.prefix, path))))
        return sorted(found)

    def read(self, path: str, *, timeout: float = 60, limit: int | None = None) -> bytes:
        """``fetch``, outside a request."""
        return self.fetch(background(timeout), path, limit)

    def _list(self, ctx: Context, above: str) -> Iterator[Item]:
        try:
            if not above:
                canonical_paths.confirm(ctx, self.back_end, self.prefix, Kind.FOLDER)
            for item in self.back_end.list(ctx, join(self.prefix, above[:-1])):
                check_time(ctx)
                if self._includes(above, item.name, item.kind):
                    yield item
        except NotFound:
            # A subfolder may just have been deleted. A missing root may be an unmounted disk.
            if not above:
                raise ReadError(MISSING) from None

    def _includes(self, above: str, name: str, kind: Kind) -> bool:
        return kind is not Kind.OTHER and self.selection.includes(
            above, name, folder=kind is Kind.FOLDER
        )


def background(timeout: float) -> Context:
    """A deadline for work that no client waits for."""
    return Context(Call(ANONYMOUS), timeout)
