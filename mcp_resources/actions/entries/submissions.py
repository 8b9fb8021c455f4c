"""Who has changed a draft, and whether it waits for a review."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import bulk
from mcp_resources.db.batching import batches
from mcp_resources.models import Entry, Event


def unpublished_edits() -> QuerySet[Event]:
    """The history lines of the changes that each draft has had since it was last published."""
    publishes = Event.objects.filter(action=Event.Action.PUBLISHED, spared_draft=False)
    later = publishes.filter(entry=OuterRef("entry"), pk__gt=OuterRef("pk"))
    saves = (Event.Action.CREATED, Event.Action.EDITED)
    return Event.objects.filter(~Exists(later), action__in=saves)


def spare_drafts(published: Iterable[Entry]) -> None:
    """Note that the last publish was not of these entries' drafts, whose authors still count."""
    for ids in batches(entry.pk for entry in published):
        publishes = Event.objects.filter(entry__in=ids, action=Event.Action.PUBLISHED)
        last = publishes.values("entry").annotate(last=Max("pk")).values("last")
        Event.objects.filter(pk__in=last).update(spared_draft=True)


def own_drafts(entries: Iterable[Entry], user: Any) -> list[Entry]:
    """Those of the entries whose draft needs someone other than this user to publish it."""
    if not permissions.needs_review(user):
        return []
    pending = {e.pk: e for e in entries if e.live is None or e.has_unpublished_changes}
    edits = unpublished_edits().filter(user=user.pk).values_list("entry", flat=True)
    own = {pk for ids in batches(pending) for pk in edits.filter(entry__in=ids)}
    return [entry for pk, entry in pending.items() if pk in own]


def require_second_person(digests: dict[Entry, str], user: Any) -> None:
    """Refuse to publish, under ``REQUIRE_REVIEW``, anything new but someone else's stored draft."""
    if not permissions.needs_review(user):
        return
    new = [e for e, digest in digests.items() if e.live is None or e.live.digest != digest]
    if own := [entry for entry in new if entry.digest != digests[entry]] or own_drafts(new, user):
        raise self_publishing(own[0].address)


def self_publishing(address: str) -> PermissionDenied:
    """The refusal of an operator's own change."""
    message = _("You have changed %s, so someone else has to publish it. Submit it for review.")
    return PermissionDenied(message % address)


def start(entries: Sequence[Entry], comment: str, *, user: Any) -> None:
    """Have the drafts of locked entries wait for a review, as they are now."""
    for entry in entries:
        entry.submitted_digest = entry.digest
    bulk.update(entries, "submitted_digest")
    bulk.record(user, ((entry, Event.Action.SUBMITTED, comment) for entry in entries))


def withdraw(entries: Iterable[Entry], *, user: Any) -> None:
    """End the submissions of locked entries, because what was submitted has changed."""
    bulk.record(user, ((entry, Event.Action.UNSUBMITTED, "") for entry in close(entries)))


def close(entries: Iterable[Entry]) -> Sequence[Entry]:
    """End the submissions of locked entries. Returns those that had one."""
    submitted = [entry for entry in entries if entry.submitted_digest]
    for entry in submitted:
        entry.submitted_digest = ""
    bulk.update(submitted, "submitted_digest")
    return submitted
