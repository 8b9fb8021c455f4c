"""Reading and writing many entries in few queries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources.exceptions import Conflict
from mcp_resources.models import Entry, Event

T = TypeVar("T")

# Below the number of parameters that SQLite takes in one query.
BATCH = 900


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    """The items, in lists that fit in one query."""
    listed = list(items)
    return (listed[start : start + BATCH] for start in range(0, len(listed), BATCH))


def lock(entries: Iterable[Entry]) -> None:
    """Lock these entries, and raise ``Conflict`` if one has changed since it was loaded."""
    for batch in batches(sorted(entries, key=lambda entry: entry.pk)):
        rows = Entry.objects.filter(pk__in=[entry.pk for entry in batch]).order_by("pk")
        edits = dict(rows.select_for_update().values_list("pk", "edits"))
        for entry in batch:
            if edits.get(entry.pk) != entry.edits:
                raise Conflict(_("Someone else changed %s in the meantime.") % entry.address)


def update(entries: Sequence[Entry], *columns: str) -> None:
    """Write these columns of locked entries, and count the edit."""
    now = timezone.now()
    for entry in entries:
        entry.edits += 1
        entry.updated_at = now
    fields: list[Any] = [Entry._meta.get_field(name) for name in (*columns, "edits", "updated_at")]
    quote = connection.ops.quote_name
    assignments = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    # bulk_update() writes a CASE per row and column, which takes minutes for a large import.
    with connection.cursor() as cursor:
        database = cursor.db
        cursor.executemany(
            f"UPDATE {Entry._meta.db_table} SET {assignments} WHERE id = %s",
            [
                [
                    *(f.get_db_prep_save(getattr(entry, f.attname), database) for f in fields),
                    entry.pk,
                ]
                for entry in entries
            ],
        )


def links(relation: Any, column: str, ids: Iterable[int]) -> dict[int, set[Any]]:
    """For each of these entries, one column of its rows in a many-to-many relation."""
    found: dict[int, set[Any]] = {pk: set() for pk in ids}
    for batch in batches(found):
        rows = relation.through.objects.filter(entry_id__in=batch)
        for pk, value in rows.values_list("entry_id", column):
            found[pk].add(value)
    return found


def relink(relation: Any, column: str, wanted: Mapping[int, Iterable[int]]) -> None:
    """Replace these entries' rows in a many-to-many relation."""
    through = relation.through
    for batch in batches(wanted):
        through.objects.filter(entry_id__in=batch).delete()
    through.objects.bulk_create(
        (through(entry_id=pk, **{column: each}) for pk, ids in wanted.items() for each in ids),
        batch_size=BATCH,
    )


def record(user: Any, events: Iterable[tuple[Entry, Event.Action, str]]) -> None:
    """Add to the entries' history."""
    who = {"user_id": user.pk, "username": user.get_username()} if user is not None else {}
    now = timezone.now()
    Event.objects.bulk_create(
        (
            Event(entry_id=entry.pk, action=action, detail=detail, at=now, **who)
            for entry, action, detail in events
        ),
        batch_size=BATCH,
    )
