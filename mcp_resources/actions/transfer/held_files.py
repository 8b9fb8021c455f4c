"""Find the files that a folder import leaves as drafts, as they may expose restricted content."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

from mcp_resources.actions.entries import tags_and_access
from mcp_resources.actions.restricted_folders import FolderFile, exposing
from mcp_resources.actions.transfer.file_entries import Item
from mcp_resources.actions.transfer.own_drafts import HELD, IMPORTED
from mcp_resources.core.access import AUTHENTICATED, Access
from mcp_resources.models import Entry, Event
from mcp_resources.protocol import uris

_COLUMNS = ("address", "address_key", "status", "visibility", "scopes", "upload", "live__upload")


def find(items: Sequence[Item], uri_prefix: str) -> dict[str, str]:
    """The reason why each such file must stay a draft, by its item's key."""
    files = Entry.objects.filter(Q(upload__isnull=False) | Q(live__upload__isnull=False))
    created = Event.objects.filter(entry=OuterRef("pk"), action=Event.Action.CREATED)
    # The history keeps a file waiting even when the entry that it was moved from is deleted.
    waiting = files.filter(Exists(created.filter(detail=HELD)), live=None)
    held = set(waiting.values_list("address_key", flat=True))
    if not (held or files.exclude(visibility=AUTHENTICATED, scopes=[]).exists()):
        return {}
    imported = Exists(created.filter(detail__in=(IMPORTED, HELD)))
    rules = tags_and_access.current_access(
        files.select_related("live").only(*_COLUMNS).annotate(imported=imported)
    )
    published, drafts = _known(rules, {item.key for item in items})
    entries = {entry.address_key: entry for entry in rules}
    keys, new, changed, reasons = {}, [], [], {}
    for item in items:
        file = FolderFile(
            uris.normalise(item.definition.address), item.definition.columns["upload_id"]
        )
        keys[file.path] = item.key
        if (entry := entries.get(item.key)) is None:
            new.append(file)
        elif entry.live is not None:
            if entry.live.upload_id != file.digest:
                changed.append(file._replace(access=rules[entry]))
        # A draft with a rule of its own has had an operator's attention.
        elif rules[entry] == Access():
            changed.append(file)
            if item.key in held:
                reasons[item.key] = _("it was added among restricted files, or moved from one")
    root = uris.normalise(uri_prefix)
    # A draft that was there when another was restricted has been left open on purpose.
    found = exposing(new, published + drafts, root) | exposing(changed, published, root)
    return reasons | {keys[path]: reason for path, reason in found.items()}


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
