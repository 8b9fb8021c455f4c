"""Find the files that a folder import leaves as drafts, as they may expose restricted content.

Access is given file by file, so an added or moved file does not inherit its neighbours' rule.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext as _

from mcp_resources.actions.entries import tags_and_access
from mcp_resources.actions.transfer.file_entries import Item
from mcp_resources.actions.transfer.runs import FROM_FILE, HELD, IMPORTED
from mcp_resources.core.access import AUTHENTICATED, Access
from mcp_resources.models import Entry, Event
from mcp_resources.protocol import uris

_COLUMNS = ("address", "address_key", "status", "visibility", "scopes", "upload", "live__upload")
_EMPTY = sha256().hexdigest()


class FolderFile(NamedTuple):
    """A file and the rule that guards it. ``gone`` marks one that has left the folder."""

    path: str
    digest: str
    access: Access = Access()
    gone: bool = False


Rules = dict[Access, str]
"""The rules that some files have, each with the path of one of them."""


def find(items: Sequence[Item], uri_prefix: str, groups: Mapping[str, int]) -> dict[str, str]:
    """The reason why each such file must stay a draft, by its item's key."""
    files = Entry.objects.filter(
        Q(upload__isnull=False) | Q(live__upload__isnull=False), kind=Entry.Kind.RESOURCE
    )
    created = Event.objects.filter(entry=OuterRef("pk"), action=Event.Action.CREATED)
    # The history keeps a file waiting even when the entry that it was moved from is deleted.
    waiting = files.filter(Exists(created.filter(detail=HELD)), live=None)
    held = set(waiting.values_list("address_key", flat=True))
    if not (held or files.exclude(visibility=AUTHENTICATED, scopes=[]).exists()):
        return {}
    imported = Exists(created.filter(detail__in=(IMPORTED, FROM_FILE, HELD)))
    rules = tags_and_access.current_access(
        files.select_related("live").only(*_COLUMNS).annotate(imported=imported)
    )
    published, drafts = _known(rules, {item.key for item in items})
    entries = {entry.address_key: entry for entry in rules}
    unchecked = _restricted_by_option(files)
    keys, new, changed, reasons = {}, [], [], {}
    for item in (item for item in items if item.definition.file):
        given = Access.by_name(item.state.access, groups) if item.state.access else Access()
        file = FolderFile(
            uris.normalise(item.definition.address), item.definition.columns["upload_id"], given
        )
        keys[file.path] = item.key
        if (entry := entries.get(item.key)) is None:
            new.append(file)
        elif entry.live is not None:
            if entry.live.upload_id != file.digest:
                changed.append(file._replace(access=rules[entry]))
        # A draft with a rule of its own has had an operator's attention.
        elif rules[entry] in (Access(), given) or item.key in unchecked:
            changed.append(file if item.state.access else file._replace(access=rules[entry]))
            if item.key in held:
                reasons[item.key] = _("it was added among restricted files, or moved from one")
    root = uris.normalise(uri_prefix)
    # A draft that was there when another was restricted has been left open on purpose.
    for arriving, known in ((new, published + drafts), (changed, published)):
        folder = KnownFiles(known, root)
        reasons |= {
            keys[file.path]: why for file in arriving if (why := folder.reason_to_wait(file))
        }
    return reasons


def _restricted_by_option(files: QuerySet[Entry]) -> set[str]:
    """The keys of the drafts whose rule came from ``--group``, which is for a whole folder."""
    changes = Event.objects.filter(entry=OuterRef("pk"), action=Event.Action.RESTRICTED)
    last = Subquery(changes.order_by("-pk").values("detail")[:1])
    rows = files.filter(live=None).values_list("address_key", last)
    return {key for key, line in rows if line and line.endswith((f"({IMPORTED})", f"({HELD})"))}


def _known(
    rules: dict[Entry, Access], present: set[str]
) -> tuple[list[FolderFile], list[FolderFile]]:
    """The stored files to compare with: those of entries with a live version, and of drafts."""
    published: list[FolderFile] = []
    drafts: list[FolderFile] = []
    for entry, rule in rules.items():
        restricted = Access().widens(rule)
        # An unrestricted entry that is not published does not show that its content is open.
        if not (restricted or entry.status == Entry.Status.PUBLISHED):
            continue
        digests = {entry.live and entry.live.upload_id, entry.upload_id if restricted else None}
        expected = getattr(entry, "imported", False) and entry.status != Entry.Status.RETIRED
        gone = expected and entry.address_key not in present
        (published if entry.live else drafts).extend(
            FolderFile(uris.normalise(entry.address), digest, rule, gone)
            for digest in digests
            if isinstance(digest, str)
        )
    return published, drafts


class KnownFiles:
    """The rules of the known files, indexed by content, by folder and by name.

    Of a known file that is not under ``root``, only the content counts.
    """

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
        nearest = (index[folder] for folder in folders for index in (self._beside, self._beneath))
        if other := _all_narrower(next(filter(None, nearest), {}), file):
            return _("the files around it, such as %s, are all restricted") % other
        return None

    def _indexes_of(self, file: FolderFile) -> Iterator[Rules]:
        if file.digest != _EMPTY:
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
