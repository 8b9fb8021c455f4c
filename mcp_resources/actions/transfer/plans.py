"""Decide what an import does to each entry, and check that it can. Nothing here writes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import orjson
from django.core.exceptions import ValidationError
from django.db.models import Max
from django.utils.translation import gettext as _

from mcp_resources.actions import (
    permissions,
    placing,
    publishing,
    releases,
    replacing,
    rows,
    saving,
)
from mcp_resources.actions.releases import Release
from mcp_resources.actions.transfer.items import Item
from mcp_resources.actions.transfer.reports import Change, Kind, Step
from mcp_resources.actions.transfer.runs import Run
from mcp_resources.actions.validation import EntrySpec, validate_entry
from mcp_resources.auth.verification import principal_of
from mcp_resources.batching import batches
from mcp_resources.catalogue import trials
from mcp_resources.handlers.connections import ConnectionHandler
from mcp_resources.handlers.definition import Definition, stored_json
from mcp_resources.models import Connection, Entry, Event, Version
from mcp_resources.protocol import templates

IMPORTED = "import"
"""The detail of the history lines that an import writes."""

PUBLISHED, RETIRED = Entry.Status.PUBLISHED, Entry.Status.RETIRED


@dataclass(slots=True)
class Plan:
    """The writes for one entry, in their order."""

    entry: Entry
    draft: EntrySpec | None = None
    release: Release | None = None
    steps: list[Step] = field(default_factory=list)


class Planner:
    """Holds what the catalogue has at a file's addresses, loaded in few queries."""

    def __init__(
        self, items: Sequence[Item], connections: Mapping[str, Connection], run: Run
    ) -> None:
        self._run = run
        self._no_secret = {name for name, row in connections.items() if row.lacks_secret}
        self._principal = principal_of(run.user)
        self._entries = {
            entry.address_key: entry
            for keys in batches(item.key for item in items)
            for entry in Entry.objects.filter(address_key__in=keys).select_related("live")
        }
        entries = self._entries.values()
        self._tags = rows.links(Entry.tags, "tag__name", (entry.pk for entry in entries))
        self._access = placing.current_access(entries)
        self._labels = publishing.used_labels(entries)
        self._imported = _last_saved_by_import([e.pk for e in entries if e.live is None])

    def plan(self, item: Item) -> Plan:
        """What to do with an item. It goes into the run's report, or its faults."""
        plan = Plan(self._entries.get(item.key) or Entry())
        entry = plan.entry
        self._require(permissions.CHANGE if entry.pk else permissions.ADD)
        with self._run.faults.at(item.place):
            if entry.pk:
                self._adapt(item, entry)
            status = self._status(item, entry)
            self._plan_draft(plan, item)
            self._plan_status(plan, item.definition, status)
        kind: Kind = "resource" if item.definition.uri else "template"
        self._run.report.add(Change(kind, item.definition.address, tuple(plan.steps)))
        return plan

    def _adapt(self, item: Item, entry: Entry) -> None:
        given = item.definition
        if entry.type == given.type and given.handler.code_owned:
            # The code owns the definition, and operators only its tags, access and status.
            item.definition = item.draft = releases.stored_definition(entry)
            if item.placement.status != PUBLISHED:
                item.definition = releases.stored_definition(entry, entry.live)
        elif self._run.content_only and (row := entry.live or entry).type == given.type:
            data = stored_json(entry, entry.live) | {"config": {"blob": given.file}}
            if row.upload_id != given.columns["upload_id"]:
                data["version"] = None
            item.definition = item.draft = replacing.refresh(validate_entry(data), row).definition
        elif given.address != entry.address:
            if templates.normalise(given.address) != templates.normalise(entry.address):
                saving.check_address(entry, given)
                return
            spelling = {"uri" if given.uri else "uri_template": entry.address}
            item.definition = given.model_copy(update=spelling)
            item.draft = item.draft.model_copy(update=spelling)

    def _status(self, item: Item, entry: Entry) -> str | None:
        """The status that the import gives an entry, or None to leave it."""
        status = item.placement.status
        if status is None and self._run.publish and entry.status != RETIRED:
            status = "published"
        if status == PUBLISHED and isinstance(item.definition.handler, ConnectionHandler):
            name = item.definition.config.connection
            if name in self._no_secret:
                message = _('%(entry)s is not published: the connection "%(name)s" has no secret.')
                self._run.report.notes.append(message % {"entry": item.place.name, "name": name})
                return None
        return status

    def _plan_draft(self, plan: Plan, item: Item) -> None:
        entry, tags, access = plan.entry, item.placement.tags, item.placement.access
        draft = item.draft
        if entry.pk is None:
            plan.steps.append("created")
        else:
            if not _holds(entry, None, draft):
                plan.steps.append("updated")
                edited = entry.has_unpublished_changes or not (
                    entry.live or entry.pk in self._imported
                )
                # Publishing the very edit that is waiting loses nothing.
                if edited and not _holds(entry, None, item.definition):
                    message = _("This would overwrite an unpublished edit.")
                    self._run.needs_force(item.place, "", message)
            if tags is not None and set(tags) != self._tags[entry.pk]:
                plan.steps.append("tagged")
            if access and (rule := self._run.groups.rule(access)) != self._access[entry]:
                plan.steps.append("restricted")
                if rule.widens(self._access[entry]):
                    self._run.widens(item.place)
                    if entry.status == PUBLISHED:
                        self._require(permissions.PUBLISH)
                elif entry.status == PUBLISHED and rule.closes(self._access[entry]):
                    self._require(permissions.RETIRE)
        if plan.steps:
            if plan.steps[0] in ("created", "updated"):
                saving.check_owner(entry, draft)
                self._require(*draft.handler.permissions(draft.config))
            plan.draft = EntrySpec(draft, item.placement)

    def _plan_status(self, plan: Plan, definition: Definition, status: str | None) -> None:
        entry = plan.entry
        is_live = entry.live is not None and _holds(entry, entry.live, definition)
        if status == RETIRED and not (is_live and entry.status == RETIRED):
            self._require(permissions.RETIRE)
            plan.steps.append("retired")
            if is_live:
                return
        elif status == PUBLISHED and not (is_live and entry.status == PUBLISHED):
            plan.steps.append("published")
        else:
            return
        self._require(permissions.PUBLISH)
        if not is_live and definition.version in self._labels.get(entry.pk, ()):
            raise publishing.label_taken(definition.version)
        if status == PUBLISHED:
            plan.release = releases.prepare(definition, self._principal)
            return
        # An entry is often retired because its back end is gone. Reviving it checks it again.
        try:
            trial = definition.handler.static
            plan.release = releases.prepare(definition, self._principal, trial=trial)
        except ValidationError:
            plan.release = Release(definition, orjson.dumps(trials.describe(definition)).decode())

    def _require(self, *names: str) -> None:
        permissions.require(self._run.user, *names)


def _holds(entry: Entry, version: Version | None, definition: Definition) -> bool:
    """Whether an entry's draft, or a version of it, is this definition."""
    if entry.address != definition.address:
        return False
    digest = definition.columns["digest"]
    if (version or entry).digest == digest:
        return True
    # A Config that has gained a default since gives the same content another digest.
    with suppress(ValidationError):
        return bool(releases.stored_definition(entry, version).columns["digest"] == digest)
    return False


def _last_saved_by_import(ids: list[int]) -> set[int]:
    found: set[int] = set()
    for batch in batches(ids):
        saves = Event.objects.filter(
            entry__in=batch, action__in=(Event.Action.CREATED, Event.Action.EDITED)
        )
        last = saves.values("entry").annotate(last=Max("pk")).values("last")
        imports = Event.objects.filter(pk__in=last, detail=IMPORTED)
        found.update(imports.values_list("entry_id", flat=True))
    return found
