"""Set when an entry goes live and when it expires, and hold the versions that wait for a time."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import bulk, submissions
from mcp_resources.actions.entries.publish_checks import PreparedVersion
from mcp_resources.db import changes, uploads
from mcp_resources.db.batching import batches
from mcp_resources.models import Entry, Event, ScheduledVersion
from mcp_resources.schemas.entries import EntryState
from mcp_resources.schemas.times import TIME_COLUMNS, times_json
from mcp_resources.schemas.validation import validate

Times = dict[str, datetime | None]
"""New values by column. None clears one."""

SOON = timedelta(days=14)


def coming_expiries(user: Any, within: timedelta = SOON) -> QuerySet[Entry]:
    """The user's published entries that are about to expire, soonest first."""
    now = timezone.now()
    entries = Entry.objects.filter(
        status=Entry.Status.PUBLISHED, expires_at__gt=now, expires_at__lte=now + within
    )
    return permissions.accessible(user, entries).defer("config").order_by("expires_at", "pk")


def set_times(entry: Entry, fields: Mapping[str, Any], *, user: Any) -> None:
    """Apply the ``publishAt`` and ``expiresAt`` among these fields. None clears one."""
    state = validate(EntryState, {key: fields[key] for key in TIME_COLUMNS if key in fields})
    with changes.recording():
        bulk.lock([entry])
        write_times([(entry, state)], user=user)


def differences(entry: Entry, state: EntryState) -> Times:
    """The times that are given, and are not the entry's."""
    given = state.model_fields_set.intersection(TIME_COLUMNS.values())
    return {
        column: getattr(state, column)
        for column in given
        if getattr(state, column) != getattr(entry, column)
    }


def extends(entry: Entry, new: Times) -> bool:
    """Whether these times postpone or remove the entry's expiry."""
    if entry.expires_at is None or "expires_at" not in new:
        return False
    return new["expires_at"] is None or new["expires_at"] > entry.expires_at


def check(entry: Entry, new: Times, user: Any) -> None:
    """Refuse times that contradict each other, or that the user may not set."""
    start, end = (new.get(column, getattr(entry, column)) for column in TIME_COLUMNS.values())
    # An entry that has expired may be given a later start, and its new end by someone else.
    if start and end and end <= start and end > timezone.now():
        raise ValidationError({"expiresAt": _("It would expire before it goes live.")})
    if "expires_at" in new:
        permissions.require_for_expiry(user, entry, extends(entry, new))


def write_times(wanted: Sequence[tuple[Entry, EntryState]], *, user: Any) -> list[Entry]:
    """Set the times of locked entries. Returns those that changed."""
    changed = {entry: new for entry, state in wanted if (new := differences(entry, state))}
    for entry, new in changed.items():
        check(entry, new, user)
    for entry, new in changed.items():
        for column, moment in new.items():
            setattr(entry, column, moment)
    with changes.recording() as touched:
        bulk.update(list(changed), *TIME_COLUMNS.values())
        bulk.record(user, ((entry, Event.Action.TIMED, _summary(entry)) for entry in changed))
        touched[changes.Kind.ENTRY].update(e.pk for e in changed if e.live_id or e.is_scheduled)
        moved = [entry for entry, new in changed.items() if "publish_at" in new]
        submissions.withdraw(moved, user=user)
        cancel((entry for entry in moved if not _may_move(entry, user)), user=user)
    return list(changed)


def _may_move(entry: Entry, user: Any) -> bool:
    """Whether a scheduled version follows its entry's new time, which nobody else has approved."""
    is_trusted = permissions.allows(user, "publish", entry) and not permissions.needs_review(user)
    return entry.publish_at is not None and is_trusted


def _summary(entry: Entry) -> str:
    return ", ".join(f"{key}: {value}" for key, value in times_json(entry).items()) or "none"


def schedule(prepared: Mapping[Entry, PreparedVersion], *, user: Any) -> None:
    """Hold these definitions of locked entries until their ``publishAt``, in place of any other."""
    replaced = _unschedule(prepared)
    ScheduledVersion.objects.bulk_create(
        ScheduledVersion(entry=entry, descriptor=checked.descriptor, **checked.definition.columns)
        for entry, checked in prepared.items()
    )
    uploads.discard(replaced)
    for entry in prepared:
        entry.is_scheduled = True
    with changes.recording() as touched:
        bulk.update(list(prepared), "is_scheduled")
        bulk.record(user, ((entry, Event.Action.SCHEDULED, _summary(entry)) for entry in prepared))
        touched[changes.Kind.ENTRY].update(entry.pk for entry in prepared)


def cancel(entries: Iterable[Entry], *, user: Any, detail: str = "") -> None:
    """Keep the scheduled versions of locked entries from going live."""
    scheduled = [entry for entry in entries if entry.is_scheduled]
    uploads.discard(_unschedule(scheduled))
    bulk.record(user, ((entry, Event.Action.UNSCHEDULED, detail) for entry in scheduled))


def supersede(published: Mapping[Entry, str], *, user: Any) -> None:
    """End the schedules of locked entries whose versions with these digests have gone live."""
    scheduled = scheduled_digests(published)
    cancel((e for e, digest in published.items() if scheduled.get(e.pk) != digest), user=user)
    uploads.discard(_unschedule(published))


def _unschedule(entries: Iterable[Entry]) -> list[str | None]:
    """Delete the scheduled versions of locked entries. Returns their files, to be discarded."""
    scheduled = [entry for entry in entries if entry.is_scheduled]
    files: list[str | None] = []
    for ids in batches(entry.pk for entry in scheduled):
        rows = ScheduledVersion.objects.filter(entry__in=ids)
        files += list(rows.values_list("upload_id", flat=True))
        rows.delete()
    for entry in scheduled:
        entry.is_scheduled = False
    with changes.recording() as touched:
        bulk.update(scheduled, "is_scheduled")
        touched[changes.Kind.ENTRY].update(entry.pk for entry in scheduled)
    return files


def scheduled_digests(entries: Iterable[Entry]) -> dict[int, str]:
    """The digest of each scheduled version, by its entry's primary key."""
    rows = ScheduledVersion.objects.values_list("entry", "digest")
    scheduled = batches(entry.pk for entry in entries if entry.is_scheduled)
    return {pk: digest for ids in scheduled for pk, digest in rows.filter(entry__in=ids)}
