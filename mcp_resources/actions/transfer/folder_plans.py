"""What only a folder import does: merge files into stored entries, and find those that are gone."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from django.db.models import Exists, Max, OuterRef, Subquery
from django.utils.translation import gettext as _

from mcp_resources.actions.bundles import held_changes
from mcp_resources.actions.transfer.file_entries import Item
from mcp_resources.actions.transfer.runs import HELD, IMPORTED, PRUNED, Change, Run
from mcp_resources.actions.validation import refresh_content_fields, validate_entry
from mcp_resources.core import front_matter
from mcp_resources.core.access import Access
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import uploads
from mcp_resources.db.batching import batches
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.definition import Definition, stored_json
from mcp_resources.models import Entry, Event, Version
from mcp_resources.schemas.entries import EntryState


def with_new_content(entry: Entry, given: Definition) -> Definition:
    """A stored entry with the folder's content, and all that operators gave it."""
    row = entry.live or entry
    data = stored_json(entry, entry.live)
    has_changed = row.upload_id != given.columns["upload_id"]
    if given.files:
        skills = {"skills": True} if given.config.skills else {}
        data["config"] = row.config | skills | {"files": given.files}
    else:
        data["config"] = {"blob": given.file}
        followed = _from_front_matter(entry, row) if has_changed else ()
        for key in front_matter.Summary._fields:
            if key in followed or key not in data:
                data[key] = getattr(given, key)
    if has_changed:
        data["version"] = None
    return refresh_content_fields(validate_entry(data), row).definition


def without_content(entry: Entry, version: Version | None = None) -> dict[str, Any]:
    """A draft or a version without what a folder import sets."""
    ours = {"config", "size", "mimeType", "version", *_from_front_matter(entry, version or entry)}
    return {key: value for key, value in stored_json(entry, version).items() if key not in ours}


def _from_front_matter(entry: Entry, row: Entry | Version) -> list[str]:
    """The fields that hold what the stored file says, and so were not set by an operator."""
    if row.upload_id and (row.title or row.description):
        with suppress(ReadError):
            said = front_matter.file_summary(entry.address, uploads.load(row.upload_id))
            return [key for key, value in said._asdict().items() if getattr(row, key) == value]
    return []


def on_top_of(item: Item, tags: set[str], old: Access, run: Run) -> EntryState:
    """The options' tags and groups, added to a stored entry's. Only a forced import widens."""
    state = item.state
    if state.tags is not None:
        state = state.model_copy(update={"tags": sorted({*state.tags, *tags})})
    if state.access is not None:
        access = state.access.model_copy(update={"scopes": sorted(old.scopes)})
        state = state.model_copy(update={"access": access})
        if not run.force and Access.by_name(access, run.groups).widens(old):
            note = _("%s keeps its own access. These groups would widen it, which needs --force.")
            run.report.notes.append(note % item.place.name)
            state = state.model_copy(update={"access": None})
    return state


def held_bundles(items: Iterable[Item], entries: dict[str, Entry]) -> dict[str, str]:
    """The reason why a bundle must stay a draft, by its item's key."""
    held = {}
    for item in items:
        entry, new = entries.get(item.key), item.definition.files
        if new and entry and entry.live:
            old = Files.within(entry.live.config)
            if reasons := held_changes.reasons_to_wait(entry.address, old, new):
                held[item.key] = "; ".join(f"{path}: {why}" for path, why in reasons.items())
    return held


def pruned(entries: Iterable[Entry]) -> set[int]:
    """The entries that an import retired because their file was gone, and nobody else."""
    found: set[int] = set()
    for ids in batches(entry.pk for entry in entries if entry.status == Entry.Status.RETIRED):
        retirements = Event.objects.filter(entry__in=ids, action=Event.Action.RETIRED)
        last = retirements.values("entry").annotate(last=Max("pk")).values("last")
        found.update(
            Event.objects.filter(pk__in=last, detail=PRUNED).values_list("entry_id", flat=True)
        )
    return found


def plan_pruning(items: Sequence[Item], run: Run, prune: bool) -> list[Entry]:
    """Name the entries whose file is gone, and return those to retire."""
    retiring = []
    for entry in _gone(items, run.uri_prefix or ""):
        if entry.status == Entry.Status.DRAFT:
            run.report.notes.append(_("The file of the draft %s is gone.") % entry)
        elif prune:
            retiring.append(entry)
            run.report.add(Change("resource", entry.address, ("retired",)))
            run.report.notes.append(_("The file of %s is gone, so it is retired.") % entry)
        else:
            run.report.notes.append(_("The file of %s is gone. --prune retires it.") % entry)
    return retiring


def _gone(items: Sequence[Item], prefix: str) -> list[Entry]:
    made = Event.objects.filter(
        entry=OuterRef("pk"), action=Event.Action.CREATED, detail__in=(IMPORTED, HELD)
    )
    first = Version.objects.filter(entry=OuterRef("pk"), number=1).values("name")
    rows = (
        Entry.objects.filter(Exists(made), address__startswith=prefix, upload__isnull=False)
        .exclude(status=Entry.Status.RETIRED)
        .values_list("pk", "address_key", "address", "name", Subquery(first))
    )
    present = {item.key for item in items}
    # An entry is named for its path, which tells it from one imported under a longer prefix.
    gone = [
        pk
        for pk, key, address, *names in rows
        if key not in present and any(_is_path(name, address[len(prefix) :]) for name in names)
    ]
    found = (Entry.objects.filter(pk__in=ids).defer("config") for ids in batches(gone))
    return sorted((entry for batch in found for entry in batch), key=lambda entry: entry.address)


def _is_path(name: str | None, quoted_path: str) -> bool:
    # A long path's name is its end.
    return name is not None and (
        quoted_path.endswith(quote(name)) if len(name) == 255 else quoted_path == quote(name)
    )
