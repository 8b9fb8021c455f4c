"""The SQL of the inverted index: FTS5 on SQLite, and GIN on PostgreSQL.

The database only intersects sets of integer codes. ``search`` decides what the codes mean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import orjson
from django.db import connection

from mcp_resources.db import bulk_writes
from mcp_resources.models import Passage, Posting

_PASSAGES, _POSTINGS = Passage._meta.db_table, Posting._meta.db_table
_FTS = f"{_POSTINGS}_fts"

Condition = list[list[int]]
"""A passage meets a condition if it has a code from each of the lists."""


class PassageRow(NamedTuple):
    """The columns of a ``Passage``."""

    title: str
    about: str
    text: str
    position: int = 0
    entry_id: int | None = None
    version_id: int | None = None
    document_id: int | None = None
    figure_id: int | None = None


def array(codes: list[int]) -> str:
    """Codes as a ``CodesField`` stores them."""
    return f"{{{orjson.dumps(codes).decode()[1:-1]}}}"


def replace(column: str, ids: Sequence[int], passages: Sequence[tuple[PassageRow, str]]) -> None:
    """Replace the passages that have these values of ``entry_id`` or ``document_id``.

    Each new passage comes with its ``array`` of codes. Call this in a transaction.
    """
    chosen = f"FROM {_PASSAGES} WHERE {column} IN ({', '.join(['%s'] * len(ids))})"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id {chosen}", ids)
        if old := cursor.fetchall():
            # Delete by key, since PostgreSQL scans the table for a join without statistics.
            cursor.executemany(f"DELETE FROM {_POSTINGS} WHERE passage_id = %s", old)
            cursor.execute(f"DELETE {chosen}", ids)
    # bulk_create() would spend longer in Python than the database spends on the rows.
    new = bulk_writes.insert(Passage, PassageRow._fields, (row for row, _ in passages))
    postings = zip(new, (codes for _, codes in passages), strict=True)
    bulk_writes.insert(Posting, ("passage_id", "codes"), postings)


def flush_pending() -> None:
    """After writing, merge GIN's pending list into the index, or every search would scan it."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT gin_clean_pending_list(oid) FROM pg_class "
                "WHERE oid = %s::regclass AND pg_has_role(relowner, 'USAGE')",
                [f"{_POSTINGS}_gin"],
            )


def match(condition: Condition, limit: int, offset: int) -> list[int]:
    """The ids of one page of the passages that meet the condition."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # The subqueries hide the codes from the planner, which would scan the table for a
            # common one. An ORDER BY would read every match.
            where = " AND ".join(["codes && (SELECT %s::integer[])"] * len(condition))
            cursor.execute(
                f"SELECT passage_id FROM {_POSTINGS} WHERE {where} LIMIT (SELECT %s) OFFSET %s",
                [*map(array, condition), limit, offset],
            )
        else:
            query = " AND ".join(f"({' OR '.join(map(str, codes))})" for codes in condition)
            cursor.execute(
                f"SELECT rowid FROM {_FTS} WHERE {_FTS} MATCH %s LIMIT %s OFFSET %s",
                [query, limit, offset],
            )
        return sorted(pk for (pk,) in cursor.fetchall())
