"""Files on the server's disk, which only a management command may import."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _

from mcp_resources.core import conf, front_matter
from mcp_resources.core.exceptions import ReadError, TooLarge
from mcp_resources.db import uploads
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.config_fields import File
from mcp_resources.protocol import uris
from mcp_resources.schemas.validation import validate
from mcp_resources.types.bundle import limits
from mcp_resources.types.files.handler import VARIABLE
from mcp_resources.types.files.selection import FileConfig, Selection


@dataclass(frozen=True)
class FolderOptions:
    """The options of ``mcp_import`` that only a folder has."""

    bundle: bool = False
    skills: bool = False
    prune: bool = False
    tags: Sequence[str] = ()
    groups: Sequence[str] = ()
    exclude: Sequence[str] = ()

    @property
    def state(self) -> dict[str, Any]:
        """The tags and access of each entry, in the catalogue file's shape."""
        access = {"visibility": "groups", "groups": list(self.groups)} if self.groups else None
        return {"tags": list(self.tags) or None, "access": access}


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

    def __init__(self, path: Path, options: FolderOptions | None = None) -> None:
        self.options = options or FolderOptions()
        self._selection = _selection(self.options.exclude)
        self._summaries: dict[str, front_matter.Summary] = {}
        self._root = os.path.join(os.path.realpath(path), "")
        self._walked: dict[str, str] = {}
        self.skipped: list[str] = []
        """Why ``document`` left each file out, unless it is a dotfile or excluded."""

    def file(self, name: Any) -> File:
        """The file at a path that is relative to the folder."""
        try:
            is_walked = bool(self._walked)
            path = self._walked.pop(name) if is_walked else self._locate(name)
            data = _read(path)
            if is_walked:
                self._summaries[name] = front_matter.file_summary(name, data)
        except OSError as error:
            message = _('"%(name)s" cannot be read: %(cause)s.')
            cause = message % {"name": name, "cause": error.strerror}
        except (ValueError, TooLarge) as error:
            cause = str(error)
        else:
            return _FileOnDisk(uploads.digest(data), len(data), path=path)
        raise ValidationError({"config.path": cause})

    def defaults(self, name: Any) -> dict[str, Any]:
        """The title and description of a file of ``document``, once ``file`` has read it."""
        return self._summaries.pop(name)._asdict() if str(name) in self._summaries else {}

    def document(self, prefix: str) -> dict[str, Any]:
        """The files at any depth as a catalogue file: one bundle, or an ``upload`` for each."""
        options = self.options
        self._walked = dict(self._walk("", (self._root,)))
        is_bundle = options.bundle or options.skills
        # A disk that is not mounted looks like this.
        if not self._walked and (is_bundle or options.prune):
            raise ValidationError({NON_FIELD_ERRORS: _("The folder has no files to import.")})
        if is_bundle:
            return {"resourceTemplates": [self._bundle(prefix) | options.state]}
        return {"resources": [entry | options.state for entry in self._uploads(prefix)]}

    def _bundle(self, prefix: str) -> dict[str, Any]:
        files, tally = {}, limits.Tally()
        try:
            for name, path in self._walked.items():
                tally.add(name, os.path.getsize(path))
                data = _read(path)
                files[name] = _FileOnDisk(uploads.digest(data), len(data), path=path)
            config = {"files": Files().replace(files), "skills": self.options.skills}
        except (ValueError, ReadError) as error:
            raise ValidationError({NON_FIELD_ERRORS: str(error)}) from None
        name = os.path.basename(self._root[:-1]) or prefix
        return {"uriTemplate": prefix + VARIABLE, "name": name, "type": "bundle", "config": config}

    def _uploads(self, prefix: str) -> list[dict[str, Any]]:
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

    def _excludes(self, path: str, is_folder: bool) -> bool:
        return self._selection.excludes(path, folder=is_folder)

    def _walk(self, prefix: str, parents: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        with os.scandir(parents[-1]) as listing:
            children = sorted(listing, key=lambda child: child.name)
        for child in children:
            if child.name.startswith(".") or self._excludes(prefix + child.name, child.is_dir()):
                continue
            name = prefix + child.name
            path = os.path.realpath(child) if child.is_symlink() else child.path
            as_folder = os.path.join(path, "")
            if not as_folder.startswith(self._root):
                self.skipped.append(_("Skipped %s: the link leaves the folder.") % name)
            elif f"{os.sep}." in path[len(self._root) - 1 :]:
                self.skipped.append(_("Skipped %s: it links to a dotfile.") % name)
            elif child.is_symlink() and self._excludes(
                Path(os.path.relpath(path, self._root)).as_posix(), child.is_dir()
            ):
                self.skipped.append(_("Skipped %s: it links to an excluded file.") % name)
            elif as_folder in parents:
                self.skipped.append(_("Skipped %s: the link makes a loop.") % name)
            elif os.path.isfile(path):
                yield name, path
            elif os.path.isdir(path):
                yield from self._walk(f"{name}/", (*parents, as_folder))
            else:
                self.skipped.append(_("Skipped %s: it is not a file.") % name)


def _selection(exclude: Sequence[str]) -> Selection:
    try:
        return Selection(validate(FileConfig, {"exclude": list(exclude)}))
    except ValidationError as error:
        raise ValidationError({"--exclude": error.messages}) from None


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
