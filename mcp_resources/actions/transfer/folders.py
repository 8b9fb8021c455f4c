"""Files on the server's disk, which only a management command may import."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError, TooLarge
from mcp_resources.db import uploads
from mcp_resources.handlers.config_fields import File
from mcp_resources.protocol import uris


@dataclass(frozen=True)
class _FileOnDisk(File):
    """A file whose content is read on demand, so that a folder need not fit in memory."""

    path: str = field(default="", compare=False)

    @property
    def is_stored(self) -> bool:
        return False

    def read(self) -> bytes:
        try:
            data = _read(self.path)
        except OSError as error:
            raise ReadError(f"{self.path}: {error.strerror}") from error
        if uploads.digest(data) != self.sha256:
            raise ReadError(_("%s changed during the import.") % self.path)
        return data


class Folder:
    """Reads the files in a folder, and refuses paths and links that lead outside it."""

    def __init__(self, path: Path) -> None:
        self._root = os.path.join(os.path.realpath(path), "")
        self._walked: dict[str, str] = {}
        self.skipped: list[str] = []
        """Why ``entries`` left each file out. Dotfiles are left out silently."""

    def file(self, name: Any) -> File:
        """The file at a path that is relative to the folder."""
        try:
            path = self._walked.pop(name) if self._walked else self._locate(name)
            data = _read(path)
        except OSError as error:
            message = _('"%(name)s" cannot be read: %(cause)s.')
            cause = message % {"name": name, "cause": error.strerror}
        except (ValueError, TooLarge) as error:
            cause = str(error)
        else:
            return _FileOnDisk(uploads.digest(data), len(data), path=path)
        raise ValidationError({"config.path": cause})

    def entries(self, prefix: str) -> list[dict[str, Any]]:
        """An ``upload`` entry, in the catalogue file's shape, for each file at any depth."""
        self._walked = dict(self._walk("", (self._root,)))
        return [
            {
                "uri": prefix + quote(os.fsencode(name)),
                "name": name[-255:],
                "type": "upload",
                "config": {"path": name},
            }
            for name in self._walked
        ]

    def _locate(self, name: Any) -> str:
        if not isinstance(name, str):
            raise ValueError(_("Give the path as text."))
        path = os.path.realpath(os.path.join(self._root, name))
        if not path.startswith(self._root):
            raise ValueError(_('"%s" is not inside the folder of the catalogue file.') % name)
        if not os.path.isfile(path):
            raise ValueError(_('There is no file "%s" beside the catalogue file.') % name)
        return path

    def _walk(self, prefix: str, parents: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        with os.scandir(parents[-1]) as listing:
            children = sorted(listing, key=lambda child: child.name)
        for child in children:
            if child.name.startswith("."):
                continue
            name = prefix + child.name
            path = os.path.realpath(child) if child.is_symlink() else child.path
            as_folder = os.path.join(path, "")
            if not as_folder.startswith(self._root):
                self.skipped.append(_("Skipped %s: the link leaves the folder.") % name)
            elif f"{os.sep}." in path[len(self._root) - 1 :]:
                self.skipped.append(_("Skipped %s: it links to a dotfile.") % name)
            elif as_folder in parents:
                self.skipped.append(_("Skipped %s: the link makes a loop.") % name)
            elif os.path.isfile(path):
                yield name, path
            elif os.path.isdir(path):
                yield from self._walk(f"{name}/", (*parents, as_folder))
            else:
                self.skipped.append(_("Skipped %s: it is not a file.") % name)


def normalise_prefix(uri_prefix: str) -> str:
    """Validate a folder's URI prefix, and add a slash if a path cannot follow it directly."""
    try:
        uris.check(uri_prefix)
    except ValueError as error:
        raise ValidationError({"--uri-prefix": str(error)}) from None
    return uri_prefix if uri_prefix.endswith(("/", ":")) else f"{uri_prefix}/"


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > (limit := conf.current().MAX_CONTENT_BYTES):
            raise TooLarge(limit)
        return file.readall()
