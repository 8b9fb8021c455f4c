"""Reading and writing many entries in few queries."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import bulk_writes
from mcp_resources.db.batching import batches
from mcp_resources.models import Entry, Event

# SQLite stores a smaller number in fewer bytes, and writes a whole row again if its size changes.
_LEAST_EDITS = 128


def lock(entries: Iterable[Entry]) -> None:
    """Lock these entries, and raise ``Conflict`` if one has changed since it was loaded."""
    for batch in batches(sorted(entries, key=lambda entry: entry.pk)):
        rows = Entry.objects.filter(pk__in=[entry.pk for entry in batch]).order_by("pk")
        edits = dict(rows.select_for_update().values_list("pk", "edits"))
        for entry in batch:
            if edits.get(entry.pk) != entry.edits:
                raise Conflict(_("Someone else changed %s in the meantime.") % entry.address)


def update(entries: Sequence[Entry], *columns: str) -> None:
    """Write these columns of locked entries, and raise their ``edits``."""
    now = timezone.now()
    for entry in entries:
        entry.edits = max(entry.edits + 1, _LEAST_EDITS)
        entry.updated_at = now
    bulk_writes.update(Entry, entries, (*columns, "edits", "updated_at"))


def related_values(relation: Any, column: str, entries: Iterable[Entry]) -> dict[Entry, set[Any]]:
    """For each of these entries, one column of its rows in a many-to-many relation."""
    by_pk = {entry.pk: entry for entry in entries}
    found: dict[Entry, set[Any]] = {entry: set() for entry in by_pk.values()}
    for batch in batches(by_pk):
        rows = relation.through.objects.filter(entry_id__in=batch)
        for pk, value in rows.values_list("entry_id", column):
            found[by_pk[pk]].add(value)
    return found


def set_related(relation: Any, column: str, wanted: Mapping[int, Iterable[int]]) -> None:
    """Replace these entries' rows in a many-to-many relation."""
    through = relation.through
    for batch in batches(wanted):
        through.objects.filter(entry_id__in=batch).delete()
    pairs = ((pk, each) for pk, ids in wanted.items() for each in ids)
    bulk_writes.insert(through, ("entry_id", column), pairs)


def record(user: Any, events: Iterable[tuple[Entry, Event.Action, str]]) -> None:
    """Add to the entries' history."""
    who = Event._meta.get_field("user").get_db_prep_save(user.pk, connection), user.get_username()
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    bulk_writes.insert(
        Event,
        ("entry_id", "action", "detail", "at", "user_id", "username"),
        ((entry.pk, str(action), detail, now, *who) for entry, action, detail in events),
    )
