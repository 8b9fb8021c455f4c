"""Publish, retire and roll back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import prefetch_related_objects
from django.dispatch import Signal
from django.utils.translation import gettext as _

from mcp_resources import signals
from mcp_resources.actions import permissions
from mcp_resources.actions.entries import (
    bulk,
    drafts,
    prompt_names,
    publish_checks,
    submissions,
    times,
)
from mcp_resources.actions.entries.publish_checks import PreparedVersion
from mcp_resources.actions.entries.team_addresses import ForeignAddresses
from mcp_resources.actions.syncing import fetched_files
from mcp_resources.actions.validation import name_entries
from mcp_resources.auth.verification import principal_of
from mcp_resources.db import bulk_writes, changes, uploads
from mcp_resources.db.batching import batches
from mcp_resources.handlers.config_fields import STORED
from mcp_resources.handlers.definition import Definition, stored_json
from mcp_resources.models import Entry, Event, Version
from mcp_resources.schemas.entries import COLUMNS
from mcp_resources.schemas.validation import validate

PUBLISHED, RETIRED = Entry.Status.PUBLISHED, Entry.Status.RETIRED


def publish(entries: Iterable[Entry], *, user: Any) -> list[Entry]:
    """Make each entry's draft live, now or at its ``publishAt``, all or none.

    Returns the entries that changed.
    """
    return publish_prepared(prepare_drafts(entries, user=user), user=user)


def prepare_drafts(entries: Iterable[Entry], *, user: Any) -> dict[Entry, PreparedVersion]:
    """Check the drafts that have something to publish. Call it outside any transaction."""
    entries = list(entries)
    permissions.require(user, "publish", Entry, *entries)
    for batch in batches(entries):
        prefetch_related_objects(batch, "live")
    principal = principal_of(user)
    prepared, failures = {}, []
    for entry in entries:
        if entry.is_pending:
            try:
                prepared[entry] = publish_checks.prepare(
                    publish_checks.stored_definition(entry), user=user, principal=principal
                )
            except ValidationError as error:
                failures.append((entry.address, error))
    if failures:
        raise name_entries(failures)
    return prepared


def publish_prepared(prepared: Mapping[Entry, PreparedVersion], *, user: Any) -> list[Entry]:
    """Publish what ``prepare_drafts`` gave."""
    with changes.recording():
        # A Config that has gained a default since the draft was saved gives another digest.
        respelled = [e for e in prepared if e.digest != prepared[e].definition.columns["digest"]]
        bulk.lock(prepared)
        drafts.store_files(prepared[entry].definition for entry in respelled)
        for entry in respelled:
            drafts.assign(entry, prepared[entry].definition)
        bulk.update(respelled, *COLUMNS)
        return write_versions(prepared, user=user)


def write_versions(
    prepared: Mapping[Entry, PreparedVersion],
    *,
    user: Any,
    action: Event.Action = Event.Action.PUBLISHED,
    retired: bool = False,
    reuse: bool = True,
    check_names: bool = True,
    at_once: bool = False,
) -> list[Entry]:
    """Freeze prepared definitions as versions of saved entries, and make them live.

    With ``retired`` the entries end up retired, and no client ever sees the versions.
    Without ``reuse`` each gets a new version, even if its last has the same digest.
    Without ``check_names`` the caller checks prompts' names, after its other changes.
    Without ``at_once`` a publish waits for its entry's ``publishAt``.
    """
    entries = list(prepared)
    permissions.require(user, "publish", *entries)
    if retired:
        permissions.require(user, "retire", *entries)
    # Another team may have published a wider template since the draft was saved.
    ForeignAddresses(user).check_first_versions(entries)
    with changes.recording() as touched:
        bulk.lock(entries)
        # A draft's own file is stored already.
        drafts.store_files(
            checked.definition
            for entry, checked in prepared.items()
            if checked.definition.columns["upload_id"] != entry.upload_id
        )
        _keep_fetched(prepared)
        is_publish = action == Event.Action.PUBLISHED
        digests = {e: checked.definition.columns["digest"] for e, checked in prepared.items()}
        versions = _versions(prepared, reuse=reuse and is_publish)
        if is_publish:
            submissions.require_second_person(digests, user)
            submissions.close(entry for entry in entries if entry.digest == digests[entry])
        if is_publish and not (at_once or retired):
            held = {entry: prepared[entry] for entry in entries if entry.is_embargoed}
            times.schedule(held, user=user)
            entries = [entry for entry in entries if entry not in held]
        bulk_writes.create(
            Version, [versions[entry] for entry in entries if versions[entry].pk is None]
        )
        for entry in entries:
            if not retired:
                _send(signals.entry_published, entry=entry, version=versions[entry], user=user)
            elif entry.status == PUBLISHED:
                _send(signals.entry_retired, entry=entry, user=user)
            entry.live, entry.status = versions[entry], RETIRED if retired else PUBLISHED
        bulk.update(entries, "live", "status")
        if check_names:
            prompt_names.check_published(entries)
        bulk.record(user, ((entry, action, versions[entry].label) for entry in entries))
        bulk.record(user, ((entry, Event.Action.RETIRED, "") for entry in entries if retired))
        if is_publish:
            submissions.spare_drafts(e for e in entries if e.digest != digests[e])
            times.supersede({entry: digests[entry] for entry in entries}, user=user)
            drafts.resume_edits(entries, user=user)
        touched[changes.Kind.ENTRY].update(entry.pk for entry in entries)
    return list(prepared)


def retire(entries: Iterable[Entry], *, user: Any, detail: str = "") -> list[Entry]:
    """Hide entries from clients, and cancel their schedules. Returns those that changed."""
    entries = list(entries)
    permissions.require(user, "retire", Entry, *entries)
    with changes.recording() as touched:
        bulk.lock(entries)
        retired = [entry for entry in entries if entry.status == PUBLISHED]
        changed = [entry for entry in entries if entry.status == PUBLISHED or entry.is_scheduled]
        times.cancel(entries, user=user)
        for entry in retired:
            entry.status = RETIRED
            _send(signals.entry_retired, entry=entry, user=user)
        bulk.update(retired, "status")
        bulk.record(user, ((entry, Event.Action.RETIRED, detail) for entry in retired))
        touched[changes.Kind.ENTRY].update(entry.pk for entry in retired)
    return changed


def roll_back(entry: Entry, version: Version, *, label: str = "", user: Any) -> Version:
    """Publish an old version's content as a new version. Unpublished edits stay in the draft."""
    permissions.require(user, "publish", entry)
    _check_owner(entry, version)
    definition = validate(Definition, stored_json(entry, version) | {"version": label}, STORED)
    checked = publish_checks.prepare(definition, user=user)
    draft_follows, replaced = not entry.has_unpublished_changes, entry.upload_id
    with changes.recording():
        write_versions({entry: checked}, user=user, action=Event.Action.ROLLED_BACK)
        if draft_follows:
            drafts.assign(entry, definition)
            bulk.update([entry], *COLUMNS)
            submissions.withdraw([entry], user=user)
            uploads.discard([replaced])
    assert entry.live is not None
    return entry.live


def keep_available(entry: Entry, version: Version, available: bool = True, *, user: Any) -> None:
    """Let clients pin a version after it is superseded, or stop letting them."""
    permissions.require(user, "publish" if available else "retire", entry)
    _check_owner(entry, version)
    if available:
        publish_checks.prepare(publish_checks.stored_definition(entry, version), user=user)
    with changes.recording() as touched:
        bulk.lock([entry])
        version.available = available
        if Version.objects.filter(pk=version.pk, available=not available).exists():
            bulk_writes.update(Version, [version], ["available"])
            action = Event.Action.KEPT if available else Event.Action.WITHDRAWN
            bulk.update([entry])
            bulk.record(user, [(entry, action, version.label)])
            touched[changes.Kind.ENTRY].add(entry.pk)


def used_labels(entries: Iterable[Entry]) -> defaultdict[int, set[str]]:
    """The labels of each entry's versions, by the entry's primary key."""
    labels = defaultdict(set)
    for ids in batches(entry.pk for entry in entries if entry.live_id):
        for pk, label in Version.objects.filter(entry__in=ids).values_list("entry_id", "label"):
            labels[pk].add(label)
    return labels


def label_taken(label: str) -> ValidationError:
    """The error for changed content under a used label."""
    message = _('The version "%s" exists already. Give a new label, or none.') % label
    return ValidationError({"version": message})


def _keep_fetched(prepared: Mapping[Entry, PreparedVersion]) -> None:
    """Put a commit that publishing fetched into the draft that it was fetched for."""
    synced = {e: each for e, each in prepared.items() if each.definition.handler.fetched_fields}
    for entry, checked in synced.items():
        if checked.fetched and entry.digest == checked.given_digest:
            drafts.assign(entry, checked.definition)
            bulk.update([entry], *COLUMNS)
    fetched_files.remember({entry: checked.fetched for entry, checked in synced.items()})


def _versions(prepared: Mapping[Entry, PreparedVersion], reuse: bool) -> dict[Entry, Version]:
    """The version that each entry will serve: a new one, or its last if nothing differs."""
    labels = used_labels(prepared)
    versions, failures = {}, []
    for entry, checked in prepared.items():
        columns, used = checked.definition.columns, labels[entry.pk]
        if reuse and entry.live is not None and entry.live.digest == columns["digest"]:
            versions[entry] = entry.live
            continue
        number = count = len(used) + 1
        while str(count) in used:
            count += 1
        label = checked.definition.version or str(count)
        if label in used:
            failures.append((entry.address, label_taken(label)))
        versions[entry] = Version(
            entry_id=entry.pk, number=number, label=label, descriptor=checked.descriptor, **columns
        )
    if failures:
        raise name_entries(failures)
    return versions


def _check_owner(entry: Entry, version: Version) -> None:
    if version.entry_id != entry.pk:
        raise ValidationError({"version": _("That is a version of another entry.")})


def _send(signal: Signal, user: Any, **arguments: Any) -> None:
    if signal.has_listeners(Entry):
        operator = None if user is permissions.SYSTEM else user
        transaction.on_commit(partial(signal.send_robust, Entry, user=operator, **arguments))
