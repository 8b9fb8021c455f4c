"""Page through a table by key, and tell cheaply whether its keys have changed."""

import hashlib
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.models import F, Q, QuerySet


def ordered(rows: QuerySet[Any], paths: Sequence[str]) -> QuerySet[Any]:
    """The rows in the order of these columns."""
    # F() is needed: by name, a foreign key sorts as its model does.
    return rows.order_by(*map(F, paths))


def after(rows: QuerySet[Any], paths: Sequence[str], key: Sequence[Any]) -> QuerySet[Any]:
    """The rows whose columns sort after these values."""
    beyond = Q(**{f"{paths[-1]}__gt": key[-1]})
    for path, value in zip(paths[-2::-1], key[-2::-1], strict=True):
        # The first comparison is one that an index can start from.
        beyond = Q(**{f"{path}__gte": value}) & (Q(**{f"{path}__gt": value}) | beyond)
    return rows.filter(beyond)


def digest(rows: QuerySet[Any], paths: Sequence[str]) -> str:
    """A digest of the distinct values of these columns.

    The database joins them where it can, which is several times faster than fetching each row.
    """
    connection, names = connections[rows.db], [f"key_{n}" for n in range(len(paths))]
    keys = ordered(rows, paths).values(**dict(zip(names, map(F, paths), strict=True))).distinct()
    if connection.vendor not in _JOINED:
        return hashlib.sha256(repr(list(keys)).encode()).hexdigest()
    try:
        sql, params = keys.query.get_compiler(rows.db).as_sql()
    except EmptyResultSet:
        return ""
    columns = ", ".join(map(_JOINED[connection.vendor].format, names))
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {columns} FROM ({sql}) AS ordered_keys", params)
        joined = "".join(filter(None, cursor.fetchone()))
    return joined and hashlib.sha256(joined.encode()).hexdigest()


_JOINED = {
    "sqlite": "group_concat({}, char(31))",
    "postgresql": "encode(sha256(convert_to(string_agg({}::text, chr(31)), 'UTF8')), 'hex')",
}
