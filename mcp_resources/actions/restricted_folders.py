"""Find the new files of a folder that would bypass a restriction if published without review.

Access is given file by file, so an added or moved file does not inherit its neighbours' rule.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from django.utils.translation import gettext as _

from mcp_resources.core.access import Access


class FolderFile(NamedTuple):
    """A file and the rule that guards it. ``gone`` marks one that has left the folder."""

    path: str
    digest: str
    access: Access = Access()
    gone: bool = False


Rules = dict[Access, str]
"""The rules that some files have, each with the path of one of them."""


def exposing(
    arriving: Iterable[FolderFile], known: Iterable[FolderFile], root: str = ""
) -> dict[str, str]:
    """The paths of those new or changed files that have to wait for an operator, with the reason.

    Of a known file that is not under ``root``, only the content counts.
    """
    folder = _Folder(known, root)
    return {file.path: reason for file in arriving if (reason := folder.reason_to_wait(file))}


class _Folder:
    """The rules of the known files, indexed by content, by folder and by name."""

    def __init__(self, files: Iterable[FolderFile], root: str) -> None:
        self._root = root
        self._paths: set[str] = set()
        self._by_content: defaultdict[str, Rules] = defaultdict(dict)
        self._beside: defaultdict[str, Rules] = defaultdict(dict)
        self._beneath: defaultdict[str, Rules] = defaultdict(dict)
        self._gone_by_name: defaultdict[str, Rules] = defaultdict(dict)
        self._gone_by_folder: defaultdict[str, Rules] = defaultdict(dict)
        self._gone_content: defaultdict[tuple[str, str], Rules] = defaultdict(dict)
        for file in sorted(files, key=lambda file: file.path):
            for rules in self._indexes_of(file):
                rules.setdefault(file.access, file.path)

    def reason_to_wait(self, file: FolderFile) -> str | None:
        """Why a file has to wait, if it does."""
        if other := _all_narrower(self._by_content.get(file.digest, {}), file):
            return _("it has the content of %s, which is restricted") % other
        folders = self._folders(file)
        if file.path in self._paths:
            return None
        renamed = self._gone_content.get((folders[0], file.digest))
        if renamed and not _all_narrower(renamed, file):
            return None
        # A file that was both moved and edited can be recognised only by its name or folder.
        gone = (self._gone_by_name[_name(file)], self._gone_by_folder[folders[0]])
        for rule, path in (item for rules in gone for item in rules.items()):
            if file.access.widens(rule):
                return _("it may be %s, which is restricted and has left the folder") % path
        nearest = (self._beside[folders[0]], *(self._beneath[folder] for folder in folders))
        if other := _all_narrower(next(filter(None, nearest), {}), file):
            return _("the files around it, such as %s, are all restricted") % other
        return None

    def _indexes_of(self, file: FolderFile) -> Iterator[Rules]:
        yield self._by_content[file.digest]
        if not file.path.startswith(self._root):
            return
        self._paths.add(file.path)
        folders = self._folders(file)
        if file.gone:
            yield self._gone_by_name[_name(file)]
            yield self._gone_by_folder[folders[0]]
            yield self._gone_content[folders[0], file.digest]
        # An open file that has left says nothing about those that remain.
        if not file.gone or Access().widens(file.access):
            yield self._beside[folders[0]]
            yield from (self._beneath[folder] for folder in folders)

    def _folders(self, file: FolderFile) -> list[str]:
        """The folders that hold a file, from the nearest up to the root."""
        names = file.path.removeprefix(self._root).split("/")
        return ["/".join(names[:depth]) for depth in reversed(range(len(names)))]


def _name(file: FolderFile) -> str:
    return file.path.rpartition("/")[2]


def _all_narrower(rules: Mapping[Access, str], file: FolderFile) -> str | None:
    """The path of one of these files, if each has a rule that is narrower than this file's."""
    if all(file.access.widens(rule) for rule in rules):
        return next(iter(rules.values()), None)
    return None
