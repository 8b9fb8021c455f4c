"""Look at an entry's repository, from one process at a time, and record how that went."""

import logging
import time
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.syncing import fetched_files, new_commits
from mcp_resources.actions.syncing.new_commits import Outcome
from mcp_resources.core import conf
from mcp_resources.core.exceptions import Conflict, ReadError
from mcp_resources.handlers import registry
from mcp_resources.models import Entry, SyncState

logger = logging.getLogger(__name__)

# A failed fetch can be a large one, so it is repeated less often.
INTERVALS_AFTER_FAILURE = 5
_ATTEMPTS = 3
_WAIT_SECONDS = 0.1


def is_synced(entry: Entry) -> bool:
    """Whether an entry is published, and its live version follows a repository."""
    handler = entry.live and registry.find(entry.live.type)
    return entry.status == Entry.Status.PUBLISHED and bool(handler and handler.fetched_fields)


def may_sync(user: Any, entry: Entry) -> bool:
    """Either permission will do, since a sync does only what the interval would do anyway."""
    return permissions.allows(user, "publish", entry) or permissions.allows(user, "change", entry)


def sync(entry: Entry, *, user: Any, patience: float | None = None) -> Outcome:
    """Look now. A look that is under way may have missed a commit, so this first waits for it.

    It raises ``Conflict`` after ``patience`` seconds of that, by default ``READ_TIMEOUT``.
    """
    if not may_sync(user, entry):
        permissions.require(user, "change", entry)
    if not is_synced(entry):
        message = _("Only a published entry that follows a repository can be synced.")
        raise ValidationError({"status": message})
    row = SyncState.objects.filter(entry=entry)
    fetched_files.remember({entry: None})
    deadline = time.monotonic() + (patience or conf.current().READ_TIMEOUT)
    while not (lease := _lease(row)):
        if time.monotonic() > deadline:
            raise Conflict(_("Another process is syncing %s. Try again soon.") % entry.address)
        time.sleep(_WAIT_SECONDS)
    return _look(entry.pk, lease)


def due() -> list[int]:
    """The entries whose interval has passed, the longest overdue first."""
    return list(_free(_due()).order_by("due_at").values_list("pk", flat=True))


def sync_if_due(pk: int) -> None:
    """Look, unless another process has come first."""
    if lease := _lease(SyncState.objects.filter(pk=pk, due_at__lte=timezone.now())):
        _look(pk, lease)


def _due() -> QuerySet[SyncState]:
    published = SyncState.objects.filter(entry__status=Entry.Status.PUBLISHED)
    return published.filter(due_at__lte=timezone.now())


def _free(rows: QuerySet[SyncState]) -> QuerySet[SyncState]:
    return rows.filter(Q(leased_until=None) | Q(leased_until__lt=timezone.now()))


def _lease(row: QuerySet[SyncState]) -> datetime | None:
    """Take a lease, which outlasts asking for the head, the fetch and the write."""
    until = timezone.now() + timedelta(seconds=3 * conf.current().GIT_TIMEOUT)
    return until if _free(row).update(leased_until=until) else None


def _look(pk: int, lease: datetime) -> Outcome:
    failure = _("Internal error. The server's log has the details.")
    try:
        outcome, failure = _take_newest(pk), ""
    except (ReadError, ValidationError, Conflict) as error:
        causes = error.messages if isinstance(error, ValidationError) else [str(error)]
        outcome, failure = Outcome.FAILED, " ".join(causes)
        logger.warning("The entry %d was not synced: %s", pk, failure)
    finally:
        SyncState.objects.filter(pk=pk, leased_until=lease).update(
            leased_until=None,
            looked_at=timezone.now(),
            failure=failure,
            due_at=fetched_files.next_look(INTERVALS_AFTER_FAILURE if failure else 1),
        )
    return outcome


def _take_newest(pk: int, attempts: int = _ATTEMPTS) -> Outcome:
    state = SyncState.objects.select_related("entry__live").filter(pk=pk).first()
    if state is None or not is_synced(state.entry):
        return Outcome.UNCHANGED
    try:
        return new_commits.take_newest(state.entry, state)
    except Conflict:
        if attempts == 1:
            raise
        return _take_newest(pk, attempts - 1)
