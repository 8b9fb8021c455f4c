"""Make scheduled versions live. Every serving process tries, and the first one does it."""

import logging
from contextlib import suppress

from django.core.exceptions import ValidationError
from django.utils import timezone

from mcp_resources.actions.entries import bulk, publish_checks, publishing, times
from mcp_resources.actions.entries.publish_checks import PreparedVersion
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import changes
from mcp_resources.db.batching import batches
from mcp_resources.models import Entry

logger = logging.getLogger(__name__)


def publish_due() -> None:
    """Publish the scheduled versions whose time has come."""
    due = Entry.objects.filter(is_scheduled=True, publish_at__lte=timezone.now())
    for ids in batches(list(due.values_list("pk", flat=True))):
        rows = due.select_related("live", "scheduled_version")
        # After a conflict, whatever is still due is found by the next call.
        with suppress(Conflict):
            try:
                _publish(list(rows.filter(pk__in=ids)))
            except ValidationError:
                for entry in rows.filter(pk__in=ids):
                    _publish_or_cancel(entry)


def _publish(entries: list[Entry]) -> None:
    # They had their trial read when they were scheduled. Another could miss the time.
    prepared = {
        entry: PreparedVersion(
            publish_checks.stored_definition(entry, entry.scheduled_version),
            entry.scheduled_version.descriptor,
        )
        for entry in entries
    }
    publishing.write_versions(prepared, user=SYSTEM, at_once=True)


def _publish_or_cancel(entry: Entry) -> None:
    try:
        _publish([entry])
    except ValidationError as error:
        cause = " ".join(error.messages)
        with changes.recording():
            bulk.lock([entry])
            times.cancel([entry], user=SYSTEM, detail=cause)
        logger.error("The scheduled version of %s cannot go live: %s", entry.address, cause)
