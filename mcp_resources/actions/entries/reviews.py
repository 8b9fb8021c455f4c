"""Submit a draft for review, and approve or reject it."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import bulk, publishing, review_mail, submissions, times
from mcp_resources.actions.syncing import new_commits
from mcp_resources.db import changes
from mcp_resources.models import Entry, Event
from mcp_resources.schemas.reviews import ReviewStep
from mcp_resources.schemas.validation import validate

STEPS = (
    *(Event.Action.SUBMITTED, Event.Action.APPROVED),
    *(Event.Action.REJECTED, Event.Action.UNSUBMITTED),
)
"""The history lines that make up an entry's reviews."""


def submit(
    entries: Iterable[Entry], *, user: Any, comment: str = "", site_url: str = ""
) -> list[Entry]:
    """Ask for a review of each draft that ``needs_decision``, and return those entries.

    With ``site_url``, the e-mail links to the admin.
    """
    entries, comment = list(entries), _clean(comment)
    permissions.require(user, "change", Entry, *entries)
    for entry in entries:
        new_commits.pin_commit(entry, user=user)
    with changes.recording():
        bulk.lock(entries)
        submitted = [entry for entry in needs_decision(entries) if not entry.is_submitted]
        submissions.start(submitted, comment, user=user)
        review_mail.send(Event.Action.SUBMITTED, submitted, user, comment, site_url)
    return submitted


def approve(entry: Entry, *, user: Any, comment: str = "", site_url: str = "") -> None:
    """Publish exactly what was submitted, now or at its ``publishAt``."""
    comment = _clean(comment)
    _check_open(entry, user)
    submissions.require_second_person({entry: entry.digest}, user)
    prepared = publishing.prepare_drafts([entry], user=user)
    with changes.recording():
        bulk.lock([entry])
        _decide(Event.Action.APPROVED, entry, user, comment, site_url)
        publishing.publish_prepared(prepared, user=user)


def reject(entry: Entry, *, user: Any, comment: str = "", site_url: str = "") -> None:
    """Hand a submitted draft back to its authors, unchanged."""
    comment = _clean(comment)
    _check_open(entry, user)
    with changes.recording():
        bulk.lock([entry])
        _decide(Event.Action.REJECTED, entry, user, comment, site_url)


def needs_decision(entries: list[Entry]) -> list[Entry]:
    """Those of the entries whose draft is neither live nor scheduled."""
    scheduled = times.scheduled_digests(entries)
    return [e for e in entries if e.is_pending and scheduled.get(e.pk) != e.digest]


def submitted() -> QuerySet[Entry]:
    """Every entry that waits for a review."""
    # The first condition is that of the index.
    return Entry.objects.filter(submitted_digest__gt="", submitted_digest=F("digest"))


def waiting_for(user: Any) -> QuerySet[Entry]:
    """The submitted entries that this user may approve, least recently changed first."""
    entries = permissions.accessible(user, submitted()).defer("config").order_by("updated_at", "pk")
    if not permissions.allows(user, "publish", Entry):
        return entries.none()
    if permissions.needs_review(user):
        own = submissions.unpublished_edits().filter(entry=OuterRef("pk"), user=user.pk)
        unchanged = Q(live__digest=F("digest"))
        return entries.filter(~Exists(own) | unchanged)
    return entries


def steps(entry: Entry) -> QuerySet[Event]:
    """The steps of an entry's reviews, newest first."""
    return entry.events.filter(action__in=STEPS).order_by("-pk")


def _decide(action: Event.Action, entry: Entry, user: Any, comment: str, site_url: str) -> None:
    review_mail.send(action, [entry], user, comment, site_url)
    submissions.close([entry])
    bulk.record(user, [(entry, action, comment)])


def _check_open(entry: Entry, user: Any) -> None:
    permissions.require(user, "publish", entry)
    if not entry.is_submitted:
        message = _("%s does not wait for a review. An edit withdraws a submission.")
        raise ValidationError({NON_FIELD_ERRORS: message % entry.address})


def _clean(comment: str) -> str:
    return validate(ReviewStep, {"comment": comment}).comment or ""
