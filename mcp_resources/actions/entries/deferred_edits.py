"""Store an imported edit until the entry's draft is published, and then make it the draft."""

from collections.abc import Iterable, Mapping
from typing import Any

from mcp_resources.actions.entries import bulk, drafts
from mcp_resources.db import uploads
from mcp_resources.db.batching import batches
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import DeferredEdit, Entry, Event
from mcp_resources.schemas.entries import COLUMNS

IMPORTED_EDIT = "import of an unpublished edit"
"""The detail of the history line that makes such an edit the draft."""


def of(entries: Iterable[Entry]) -> dict[int, DeferredEdit]:
    """The edits that are kept for these entries, by the entry's primary key."""
    return {
        edit.entry_id: edit
        for ids in batches(entry.pk for entry in entries)
        for edit in DeferredEdit.objects.filter(entry__in=ids)
    }


def replace(edits: Mapping[Entry, Definition | None]) -> None:
    """Replace the deferred edit of each of these locked entries. None removes it."""
    replaced = _take(edits).values()
    given = {entry: edit for entry, edit in edits.items() if edit}
    drafts.store_files(given.values())
    DeferredEdit.objects.bulk_create(
        DeferredEdit(entry=entry, **edit.columns) for entry, edit in given.items()
    )
    uploads.discard(edit.upload_id for edit in replaced)


def resume(published: Iterable[Entry], *, user: Any) -> None:
    """Make the edits that were kept for these locked entries their drafts."""
    entries = {entry.pk: entry for entry in published}
    edits = {entries[pk]: edit for pk, edit in _take(entries.values()).items()}
    for entry, edit in edits.items():
        for column in COLUMNS:
            setattr(entry, column, getattr(edit, column))
    bulk.update(list(edits), *COLUMNS)
    bulk.record(user, ((entry, Event.Action.EDITED, IMPORTED_EDIT) for entry in edits))


def _take(entries: Iterable[Entry]) -> dict[int, DeferredEdit]:
    edits = of(entries)
    for ids in batches(edits):
        DeferredEdit.objects.filter(entry__in=ids).delete()
    return edits
