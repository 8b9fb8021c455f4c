"""Turn a commit into ``Files``, and fetch only what is not stored yet.

No process has a clone. An inventory of the last commit's folders, with the digest of each file,
stands in for one. Whatever it turns out to lack is fetched again.
"""

import base64
import re
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson
from django.core.exceptions import ObjectDoesNotExist
from django.utils.translation import gettext as _

from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import uploads
from mcp_resources.handlers.bundle_files import Files, Member
from mcp_resources.handlers.synced import Fetched
from mcp_resources.types.bundle.limits import check_files, printable
from mcp_resources.types.files.selection import Selection, is_name
from mcp_resources.types.git import packs
from mcp_resources.types.git.packs import BLOB, COMMIT, TREE, GitObject
from mcp_resources.types.git.remote import Refused, Remote

MAX_MESSAGE = 2000

_TREE_ENTRY = re.compile(rb"([0-7]{5,6}) ([^\0]+)\0(.{20})", re.DOTALL)
_LFS_POINTER = re.compile(
    rb"version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n"
    rb"(ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*"
)
_MAX_POINTER_BYTES = 1024
# In an inventory, in place of a digest.
_POINTER = "lfs"
# Names that are looked at, for each file that may be served. A few trees can spell billions.
_NAMES_PER_FILE = 10


class _Missing(ReadError):
    def __init__(self) -> None:
        super().__init__(_("The server did not send the whole commit."))


class Checkout:
    """One fetch of the files that a config selects."""

    def __init__(self, config: Any, inventory: bytes, stored: Iterable[Files]) -> None:
        self._config = config
        last = orjson.loads(zlib.decompress(inventory)) if inventory else {}
        self._last_commit: str = last.get("commit", "")
        self._digests: dict[str, str] = last.get("files", {})
        self._objects = {
            name: GitObject(TREE, base64.b64decode(data))
            for name, data in last.get("trees", {}).items()
        }
        self._stored = list(stored)
        self._stored_digests = {m.sha256 for files in self._stored for m in files.members.values()}
        self._trees: dict[str, bytes] = {}
        self._skipped: dict[str, str] = {}

    def fetch(self, remote: Remote) -> Fetched:
        """The head of the config's ref. Raises ``ReadError``."""
        target, commit = remote.resolve(self._config.ref)
        with_files = not remote.sends_single_files
        try:
            self._add(remote.commit_pack(target, self._last_commit, with_files=with_files))
            blobs = dict(self._walk(commit))
            if not with_files and (lacking := self._lacking(blobs)):
                self._add(remote.files_pack(lacking))
            if self._lacking(blobs):
                raise _Missing
        except (_Missing, Refused):
            # For one, a file has moved here from a folder that was never kept.
            self._add(remote.commit_pack(target))
            blobs = dict(self._walk(commit))
        message = self._read(commit, COMMIT).partition(b"\n\n")[2].decode(errors="replace")
        message = message.strip()[:MAX_MESSAGE].replace("\0", "")
        files = self._files(blobs)
        return Fetched(commit, message, files, self._skipped, self._inventory(commit, blobs, files))

    def _add(self, pack: bytes) -> None:
        self._objects |= packs.unpack(pack, self._find)

    def _find(self, name: str) -> GitObject | None:
        if name not in self._objects and self._digests.get(name) in self._stored_digests:
            # Someone may have replaced the draft that held it.
            with suppress(ObjectDoesNotExist, ReadError):
                return GitObject(BLOB, uploads.load(self._digests[name]))
        return self._objects.get(name)

    def _read(self, name: str, kind: int) -> bytes:
        if (found := self._find(name)) is None or found.kind != kind:
            raise _Missing
        return found.data

    def _lacking(self, blobs: dict[str, str]) -> set[str]:
        known = self._stored_digests | {_POINTER}
        unsent = set(blobs.values()) - self._objects.keys()
        return {name for name in unsent if self._digests.get(name) not in known}

    def _entries(self, tree: str) -> Iterator[tuple[str, int, str]]:
        """Each name in a folder, with its kind and its object."""
        data = self._trees[tree] = self._read(tree, TREE)
        position = 0
        while entry := _TREE_ENTRY.match(data, position):
            mode, name, target = entry.groups()
            yield name.decode(errors="surrogateescape"), int(mode, 8) & 0o170000, target.hex()
            position = entry.end()
        if position < len(data):
            raise _Missing

    def _root(self, commit: str) -> str:
        tree = self._read(commit, COMMIT).removeprefix(b"tree ")[:40].decode(errors="replace")
        for part in filter(None, self._config.path.split("/")):
            folders = {name: at for name, kind, at in self._entries(tree) if kind == stat.S_IFDIR}
            if part not in folders:
                raise ReadError(_('The commit has no folder "%s".') % self._config.path)
            tree = folders[part]
        return tree

    def _walk(self, commit: str) -> Iterator[tuple[str, str]]:
        """The path and the object of each selected file."""
        selection, pending = Selection(self._config), [("", self._root(commit))]
        room = limit = conf.current().MAX_CHILDREN * _NAMES_PER_FILE
        while pending:
            above, tree = pending.pop()
            for name, kind, target in self._entries(tree):
                if (room := room - 1) < 0:
                    raise ReadError(_("The commit has more than %s paths.") % f"{limit:,}")
                path, is_folder = above + name, kind not in (stat.S_IFREG, stat.S_IFLNK)
                if not is_name(name):
                    self._skipped[printable(path)] = "name"
                elif not selection.includes(above, name, folder=is_folder):
                    continue
                elif kind == stat.S_IFDIR:
                    pending.append((f"{path}/", target))
                elif kind == stat.S_IFREG:
                    yield path, target
                else:
                    self._skipped[path] = "submodule" if is_folder else "link"

    def _files(self, blobs: dict[str, str]) -> Files:
        stored = {(path, m.sha256): m for each in self._stored for path, m in each.members.items()}
        found: dict[str, bytes | Member] = {}
        room = conf.current().MAX_UNPACKED_BYTES
        for path, name in blobs.items():
            digest = self._digests.get(name, "")
            if member := stored.get((path, digest)):
                found[path] = member
            elif digest == _POINTER or _is_pointer(data := self._read(name, BLOB)):
                self._digests[name], self._skipped[path] = _POINTER, "lfs"
            else:
                found[path] = data
                # One object can be at many paths. check_files names the one that is too many.
                if (room := room - len(data)) < 0:
                    break
        if not found:
            raise ReadError(_("The commit has no file that the path and the patterns let in."))
        try:
            return check_files(Files().replace(found))
        except ValueError as error:
            raise ReadError(str(error)) from None

    def _inventory(self, commit: str, blobs: dict[str, str], files: Files) -> bytes:
        digests = {
            name: files.members[path].sha256 if path in files.members else _POINTER
            for path, name in blobs.items()
        }
        trees = {name: base64.b64encode(data).decode() for name, data in self._trees.items()}
        return zlib.compress(orjson.dumps({"commit": commit, "files": digests, "trees": trees}), 1)


def _is_pointer(data: bytes) -> bool:
    return len(data) < _MAX_POINTER_BYTES and _LFS_POINTER.fullmatch(data) is not None
