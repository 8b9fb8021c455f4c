"""Reading and writing many entries in few queries."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import DateTimeField, JSONField, Model
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources.core.exceptions import Conflict
from mcp_resources.db.batching import BATCH, batches
from mcp_resources.models import Entry, Event

M = TypeVar("M", bound=Model)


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
        cursor.executemany(
            f"UPDATE {Entry._meta.db_table} SET {assignments} WHERE id = %s",
            _values(entries, [*fields, Entry._meta.pk]),
        )


def create(model: type[M], objects: Sequence[M]) -> None:
    """Insert new objects and give them their primary keys, at a third of bulk_create()'s cost."""
    fields: list[Any] = [field for field in model._meta.concrete_fields if not field.primary_key]
    keys = _insert(model, [field.column for field in fields], _values(objects, fields))
    for each, pk in zip(objects, keys, strict=True):
        each.pk, each._state.adding, each._state.db = pk, False, DEFAULT_DB_ALIAS


def _insert(model: type[Model], columns: Sequence[str], values: Iterable[Any]) -> list[int]:
    quote = connection.ops.quote_name
    start = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) VALUES"
    row = f"({', '.join(['%s'] * len(columns))})"
    keys: list[int] = []
    for batch in batches(values, BATCH // len(columns)):
        with connection.cursor() as cursor:
            statement = f"{start} {','.join([row] * len(batch))} RETURNING id"
            cursor.execute(statement, [value for each in batch for value in each])
            keys += sorted(pk for (pk,) in cursor.fetchall())
    return keys


def _values(objects: Iterable[Model], fields: Sequence[Any]) -> list[list[Any]]:
    database = connections[DEFAULT_DB_ALIAS]
    read = attrgetter(*(field.attname for field in fields))
    # The drivers take every other kind of value as it is.
    adapted = [(i, f) for i, f in enumerate(fields) if isinstance(f, JSONField | DateTimeField)]
    rows = [list(read(each)) for each in objects]
    for row in rows:
        for index, field in adapted:
            if row[index] is not None:
                row[index] = field.get_db_prep_save(row[index], database)
    return rows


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
    pairs = ((pk, each) for pk, ids in wanted.items() for each in ids)
    _insert(through, ("entry_id", column), pairs)


def record(user: Any, events: Iterable[tuple[Entry, Event.Action, str]]) -> None:
    """Add to the entries' history."""
    who = Event._meta.get_field("user").get_db_prep_save(user.pk, connection), user.get_username()
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    _insert(
        Event,
        ("entry_id", "action", "detail", "at", "user_id", "username"),
        ((entry.pk, str(action), detail, now, *who) for entry, action, detail in events),
    )
