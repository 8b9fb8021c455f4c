"""Write many rows at once, in raw SQL. docs/performance.md compares its cost with the ORM's."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import DateTimeField, JSONField, Model
from django.db.models.signals import post_save
from django.utils import timezone

from mcp_resources.db.batching import BATCH, batches
from mcp_resources.models import Usage

_USAGE = Usage._meta.db_table
# The ORM's upsert can only replace a value, and several processes add to the same row.
_ADD_USAGE = f"""
    INSERT INTO {_USAGE} (entry_id, hour, reads, errors, last_error)
    VALUES (%s, %s, %s, %s, %s)
    ON CONFLICT (entry_id, hour) DO UPDATE SET
        reads = {_USAGE}.reads + excluded.reads,
        errors = {_USAGE}.errors + excluded.errors,
        last_error = COALESCE(NULLIF(excluded.last_error, ''), {_USAGE}.last_error)
"""


def create(model: type[Model], objects: Sequence[Model]) -> None:
    """Insert new objects, give them their primary keys, and send ``post_save``."""
    fields: list[Any] = [field for field in model._meta.concrete_fields if not field.primary_key]
    keys = insert(model, [field.column for field in fields], _values(objects, fields))
    for each, pk in zip(objects, keys, strict=True):
        each.pk, each._state.adding, each._state.db = pk, False, DEFAULT_DB_ALIAS
    _send_post_save(model, objects, created=True, update_fields=None)


def insert(model: type[Model], columns: Sequence[str], values: Iterable[Any]) -> list[int]:
    """Insert rows of values that are ready for the driver, and return their primary keys."""
    return sorted(
        pk for (pk,) in _insert(model, columns, values, f"RETURNING {model._meta.pk.column}")
    )


def upsert(model: type[Model], columns: Sequence[str], values: Iterable[Any]) -> dict[Any, int]:
    """Insert such rows, or replace those with the same first column. Returns their keys by it."""
    unique, *rest = map(connection.ops.quote_name, columns)
    assignments = ", ".join(f"{column} = excluded.{column}" for column in rest)
    ending = f"ON CONFLICT ({unique}) DO UPDATE SET {assignments} RETURNING {unique}, id"
    return dict(_insert(model, columns, values, ending))


def update(model: type[Model], objects: Sequence[Model], names: Sequence[str]) -> None:
    """Save these fields of the objects, and send ``post_save``."""
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    quote = connection.ops.quote_name
    assignments = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    # bulk_update() writes a CASE per row and column, which takes minutes for a large import.
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s",
            _values(objects, [*fields, model._meta.pk]),
        )
    _send_post_save(model, objects, created=False, update_fields=frozenset(names))


def add_usage(reads: Mapping[int, int], errors: Mapping[int, tuple[int, str]]) -> None:
    """Add to this hour's counts, by entry. ``errors`` holds a count and the last message."""
    hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    when = connection.ops.adapt_datetimefield_value(hour)
    # In order, so that two processes cannot deadlock.
    rows = [(pk, when, reads[pk], *errors.get(pk, (0, ""))) for pk in sorted(reads)]
    for batch in batches(rows):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(_ADD_USAGE, batch)


def _insert(
    model: type[Model], columns: Sequence[str], values: Iterable[Any], ending: str
) -> list[Any]:
    quote = connection.ops.quote_name
    start = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) VALUES"
    row = f"({', '.join(['%s'] * len(columns))})"
    returned: list[Any] = []
    with connection.cursor() as cursor:
        for batch in batches(values, BATCH // len(columns)):
            statement = f"{start} {','.join([row] * len(batch))} {ending}"
            cursor.execute(statement, [value for each in batch for value in each])
            returned += cursor.fetchall()
    return returned


def _send_post_save(model: type[Model], objects: Iterable[Model], **arguments: Any) -> None:
    if post_save.has_listeners(model):
        for each in objects:
            post_save.send(model, instance=each, raw=False, using=DEFAULT_DB_ALIAS, **arguments)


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
