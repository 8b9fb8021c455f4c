"""Decide what an import does to each entry, and check that it can. Nothing here writes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson
from django.core.exceptions import ValidationError
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources.actions import owners, permissions, teams
from mcp_resources.actions.entries import (
    bulk,
    drafts,
    ownership,
    publish_checks,
    publishing,
    submissions,
    tags_and_access,
    team_addresses,
    times,
)
from mcp_resources.actions.entries.publish_checks import PreparedVersion
from mcp_resources.actions.syncing import fetched_files
from mcp_resources.actions.transfer import folder_plans, held_files
from mcp_resources.actions.transfer.file_entries import Item
from mcp_resources.actions.transfer.runs import FROM_FILE, HELD, IMPORTED, Change, Kind, Run, Step
from mcp_resources.actions.validation import EntrySpec
from mcp_resources.auth.verification import principal_of
from mcp_resources.catalogue import preview
from mcp_resources.db import uploads
from mcp_resources.db.batching import batches
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Connection, Entry, Event, Version
from mcp_resources.protocol import templates
from mcp_resources.types.connections import ConnectionHandler

PUBLISHED, RETIRED = Entry.Status.PUBLISHED, Entry.Status.RETIRED


@dataclass(slots=True)
class Plan:
    """The writes for one entry, in their order."""

    entry: Entry
    draft: EntrySpec | None = None
    detail: str = FROM_FILE
    # The definitions whose files the storage has lost.
    restoring: Sequence[Definition] = ()
    replaces_deferred: bool = False
    deferred: Definition | None = None
    release: PreparedVersion | None = None
    steps: list[Step] = field(default_factory=list)


class Planner:
    """Compares a file's entries with the stored ones, which it loads in a few queries."""

    def __init__(
        self, items: Sequence[Item], connections: Mapping[str, Connection], run: Run
    ) -> None:
        self._run = run
        self._no_secret = {name for name, row in connections.items() if row.lacks_secret}
        self._foreign_addresses = team_addresses.ForeignAddresses(run.user)
        self._principal = principal_of(run.user)
        self._entries = {
            entry.address_key: entry
            for keys in batches(item.key for item in items)
            for entry in Entry.objects.filter(address_key__in=keys).select_related("live", "owner")
        }
        entries = self._entries.values()
        self._tags = bulk.related_values(Entry.tags, "tag__name", entries)
        self._access = tags_and_access.current_access(entries)
        self._labels = publishing.used_labels(entries)
        self._own_drafts = _own_drafts(entries, run.user)
        self._deferred = drafts.deferred_edits(entries)
        self._scheduled = times.scheduled_digests(entries)
        self._authored = set(submissions.own_drafts(entries, run.user))
        self._held: dict[str, str] = {}
        self._pruned: set[int] = set()
        if run.uri_prefix:
            self._held = held_files.find(items, run.uri_prefix, run.groups)
            self._held |= folder_plans.held_bundles(items, self._entries)
            self._pruned = folder_plans.pruned(entries)
        known = (item for item in items if item.key in self._entries)
        self._lost = uploads.lost(
            sha256
            for item in known
            for each in (item.definition, item.draft)
            for sha256 in _digests(each)
        )
        self.going_live: dict[str, Definition] = {}
        """The definitions that the file asks to publish or retire, by their address's key."""

    def plan(self, item: Item) -> Plan:
        """Plan the writes for an item, and add them to the run's report or its faults."""
        plan = Plan(self._entries.get(item.key) or Entry())
        entry = plan.entry
        if self._run.uri_prefix:
            plan.detail = IMPORTED
        with self._run.faults.at(item.place):
            if teams.is_foreign(self._run.user, entry):
                raise team_addresses.taken(item.definition.address)
            permissions.require_to_save(self._run.user, entry)
            if entry.pk is None:
                self._foreign_addresses.check(item.definition.address, entry)
            has_edit = item.has_edit
            if entry.pk:
                self._reconcile(item, entry)
                item.definition = fetched_files.carried_over(item.definition, entry, [entry.live])
                item.draft = fetched_files.carried_over(item.draft, entry, [None, entry.live])
            present = PUBLISHED if entry.pk in self._pruned else entry.status
            status = self._run.status(item.state.status, present)
            if status in (PUBLISHED, RETIRED):
                self.going_live[item.key] = item.definition
            if status == PUBLISHED and self._must_stay_draft(item):
                status = Entry.Status.DRAFT
            if status in (PUBLISHED, RETIRED) and self._needs_review(item, entry):
                if status == RETIRED and entry.status == PUBLISHED:
                    raise submissions.self_publishing(entry.address)
                note = _("%s waits as a draft, for someone else to publish. Submit it for review.")
                self._run.report.notes.append(note % item.place.name)
                status = Entry.Status.DRAFT
            if item.key in self._held and entry.pk is None:
                plan.detail = HELD
            if has_edit:
                self._plan_edit(plan, item, stays_draft=status == Entry.Status.DRAFT)
            self._plan_draft(plan, item)
            self._plan_restoring(plan, item)
            self._plan_status(plan, item, status)
        kind: Kind = "resource" if item.definition.uri else "template"
        self._run.report.add(Change(kind, item.definition.address, tuple(plan.steps)))
        return plan

    def _reconcile(self, item: Item, entry: Entry) -> None:
        given, run = item.definition, self._run
        if run.uri_prefix:
            item.state = folder_plans.on_top_of(item, self._tags[entry], self._access[entry], run)
        if entry.type == given.type and given.handler.code_owned:
            # The code owns the definition, and operators only its tags, access and status.
            item.definition = item.draft = publish_checks.stored_definition(entry)
            if item.state.status != PUBLISHED:
                item.definition = publish_checks.stored_definition(entry, entry.live)
        elif run.uri_prefix and (entry.live or entry).type == given.type:
            item.definition = item.draft = folder_plans.with_new_content(entry, given)
        elif run.uri_prefix and given.files and not run.force:
            message = _('This would replace an entry of the type "%s".') % entry.type
            run.needs_force(item.place, "", message)
        elif given.address != entry.address:
            if templates.normalise(given.address) != templates.normalise(entry.address):
                drafts.check_address(entry, given, self._run.user)
                return
            spelling = {"uri" if given.uri else "uri_template": entry.address}
            item.definition = given.model_copy(update=spelling)
            item.draft = item.draft.model_copy(update=spelling)

    def _must_stay_draft(self, item: Item) -> bool:
        """Whether an item cannot be published yet. The report then says why."""
        definition = item.definition
        if reason := self._held.get(item.key):
            note = _("%(entry)s waits as a draft: %(reason)s. Check its access, then publish it.")
            self._run.report.notes.append(note % {"entry": item.place.name, "reason": reason})
            return True
        uses_connection = isinstance(definition.handler, ConnectionHandler)
        if uses_connection and (name := definition.config.connection) in self._no_secret:
            message = _('%(entry)s is not published: the connection "%(name)s" has no secret.')
            self._run.report.notes.append(message % {"entry": item.place.name, "name": name})
            return True
        return False

    def _needs_review(self, item: Item, entry: Entry) -> bool:
        """Whether ``REQUIRE_REVIEW`` keeps the importer from publishing the file's definition."""
        if not permissions.needs_review(self._run.user) or self._is_scheduled(item, entry):
            return False
        if entry.live and _matches(entry, entry.live, item.definition):
            return False
        is_stored = entry.pk and all(
            _matches(entry, None, d) for d in (item.definition, item.draft)
        )
        return not is_stored or entry in self._authored

    def _is_scheduled(self, item: Item, entry: Entry) -> bool:
        """Whether the file's definition already waits for the file's time."""
        is_same = self._scheduled.get(entry.pk) == item.definition.columns["digest"]
        return is_same and "publish_at" not in times.differences(entry, item.state)

    def _plan_edit(self, plan: Plan, item: Item, stays_draft: bool) -> None:
        """Defer the file's edit while its definition is unpublished and so occupies the draft."""
        entry, kept = plan.entry, self._deferred.get(plan.entry.pk)
        is_served = entry.status == PUBLISHED and _matches(entry, entry.live, item.definition)
        if is_served or not stays_draft:
            plan.detail, plan.replaces_deferred = drafts.IMPORTED_EDIT, kept is not None
            return
        plan.deferred, item.draft = item.draft, item.definition
        plan.replaces_deferred = kept is None or kept.digest != plan.deferred.columns["digest"]
        if plan.replaces_deferred:
            drafts.check_owner(entry, plan.deferred)
            permissions.require_for_config(self._run.user, plan.deferred)
        note = _("Once %s is published, its unpublished edit becomes its draft.")
        self._run.report.notes.append(note % item.place.name)

    def _plan_restoring(self, plan: Plan, item: Item) -> None:
        given = (item.definition, item.draft, plan.deferred)
        plan.restoring = [d for d in given if d and not self._lost.isdisjoint(_digests(d))]
        if plan.restoring:
            plan.steps.append("restored")

    def _has_others_edit(self, entry: Entry) -> bool:
        """Whether an entry's draft holds work that is neither published nor this importer's."""
        if entry.pk not in self._own_drafts:
            return entry.live is None or entry.has_unpublished_changes
        # A folder changes only the file, so any other change came from a catalogue file.
        rest = folder_plans.without_content
        return bool(self._run.uri_prefix) and rest(entry) != rest(entry, entry.live)

    def _plan_draft(self, plan: Plan, item: Item) -> None:
        entry, tags, access = plan.entry, item.state.tags, item.state.access
        draft, owner = item.draft, self._run.owner(item.state.owner, entry)
        stored_tags = self._tags[entry] if entry.pk else set()
        owners.check_entry_tags(set(tags or ()) - stored_tags, self._run.user)
        if entry.pk is None:
            plan.steps.append("created")
        else:
            if not _matches(entry, None, draft):
                plan.steps.append("updated")
                # Nothing is lost if the file publishes or defers the edit that is stored.
                kept = filter(None, (item.definition, plan.deferred))
                if self._has_others_edit(entry) and not any(_matches(entry, None, d) for d in kept):
                    message = _("This would overwrite an unpublished edit.")
                    self._run.needs_force(item.place, "", message)
            elif plan.replaces_deferred:
                plan.steps.append("updated")
            if self._run.changes_owner(item.place, owner, entry):
                plan.steps.append("reassigned")
                if entry.owner_id is None:
                    ownership.check_claims([entry], self._foreign_addresses, self._run.user)
            if tags is not None and set(tags) != stored_tags:
                plan.steps.append("tagged")
            old = self._access[entry]
            if rule := self._run.changed_access(item.place, access, old):
                plan.steps.append("restricted")
                permissions.require_for_live_access(self._run.user, entry, old, rule)
        if new_times := times.differences(entry, item.state):
            times.check(entry, new_times, self._run.user)
            if times.extends(entry, new_times):
                message = _("This would let callers see it for longer.")
                self._run.needs_force(item.place, "expiresAt", message)
            if entry.pk:
                plan.steps.append("timed")
        if plan.steps:
            if plan.steps[0] in ("created", "updated"):
                drafts.check_owner(entry, draft)
                permissions.require_for_config(self._run.user, draft)
            plan.draft = EntrySpec(draft, item.state.model_copy(update={"owner": owner}))

    def _plan_status(self, plan: Plan, item: Item, status: str | None) -> None:
        entry, definition = plan.entry, item.definition
        is_live = entry.live is not None and _matches(entry, entry.live, definition)
        if status == RETIRED and not (is_live and entry.status == RETIRED):
            permissions.require(self._run.user, "retire", entry)
            plan.steps.append("retired")
            if is_live:
                return
        elif status == PUBLISHED and not (is_live and entry.status == PUBLISHED):
            if self._is_scheduled(item, entry):
                return
            start = times.differences(entry, item.state).get("publish_at", entry.publish_at)
            waits = start is not None and start > timezone.now() and not item.times_draft
            plan.steps.append("scheduled" if waits else "published")
        else:
            return
        permissions.require(self._run.user, "publish", entry)
        if entry.pk and entry.live_id is None:
            self._foreign_addresses.check(entry.address, entry)
        if not is_live and definition.version in self._labels.get(entry.pk, ()):
            raise publishing.label_taken(definition.version)
        try:
            trial = status == PUBLISHED or definition.handler.static
            plan.release = publish_checks.prepare(
                definition, user=self._run.user, principal=self._principal, trial=trial
            )
        except ValidationError:
            if status == PUBLISHED:
                raise
            # An entry is often retired because its back end is gone. Reviving it checks it again.
            plan.release = PreparedVersion(
                definition, orjson.dumps(preview.describe(definition)).decode()
            )


def _matches(entry: Entry, version: Version | None, definition: Definition) -> bool:
    """Whether an entry's draft, or a version of it, is this definition."""
    if entry.address != definition.address:
        return False
    digest = definition.columns["digest"]
    if (version or entry).digest == digest:
        return True
    # A Config that has gained a default since gives the same content another digest.
    with suppress(ValidationError):
        return bool(publish_checks.stored_definition(entry, version).columns["digest"] == digest)
    return False


def _digests(definition: Definition) -> list[str]:
    if definition.files:
        return [member.sha256 for member in definition.files.members.values()]
    return [definition.file.sha256] if definition.file else []


def _own_drafts(entries: Iterable[Entry], user: Any) -> set[int]:
    """The entries whose unpublished draft an import wrote, and this user's import may replace."""
    unpublished = {e.pk: e for e in entries if e.live is None or e.has_unpublished_changes}
    found: set[int] = set()
    for batch in batches(unpublished):
        saves = Event.objects.filter(
            entry__in=batch, action__in=(Event.Action.CREATED, Event.Action.EDITED)
        )
        last = saves.values("entry").annotate(last=Max("pk")).values("last")
        imports = Event.objects.filter(pk__in=last, detail__in=(IMPORTED, FROM_FILE, HELD))
        found.update(
            pk
            for pk, author in imports.values_list("entry_id", "username")
            if author == user.get_username() or unpublished[pk].live is None
        )
    return found
