"""Write and query the inverted index: FTS5 on SQLite, and GIN on PostgreSQL.

The database only intersects sets of numbers. A passage has a code for each of its terms, and one
for each audience that may see it, so what a caller may not see is never even a candidate.
Two keys can share a code, so whoever queries must check what comes back.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from itertools import chain
from typing import Any, NamedTuple

import orjson
from django.db import connection, transaction

from mcp_resources.knowledge import terms
from mcp_resources.models import Document, Part, Passage, Posting

# How many of the terms that a passage repeats most are taken for its topic.
TOPICS = 8

_PASSAGES, _POSTINGS = Passage._meta.db_table, Posting._meta.db_table
_FTS = f"{_POSTINGS}_fts"
# Rows in one statement, within the 999 parameters that every SQLite takes.
_ROWS = 120


class Field(IntEnum):
    """Where a term stands. Each includes those before it. Its number is added to a code."""

    TITLE = 2
    TOPIC = 1
    ANYWHERE = 0


class Text(NamedTuple):
    """The columns of a ``Passage``."""

    title: str
    about: str
    text: str
    position: int = 0
    entry_id: int | None = None
    version_id: int | None = None
    document_id: int | None = None
    figure_id: int | None = None


def _code(key: str) -> int:
    # Within PostgreSQL's integer, with room to add a field's number.
    return zlib.crc32(key.encode()) % (2**31 - len(Field))


_codes_of_word = terms.Memo(lambda word: tuple(map(_code, terms.of_word(word)))).__getitem__
_STOP_CODES = frozenset(map(_code, terms.STOP_WORDS))


def _codes(text: str) -> Iterable[int]:
    return chain.from_iterable(map(_codes_of_word, text.split()))


def _array(codes: list[int]) -> str:
    return f"{{{orjson.dumps(codes).decode()[1:-1]}}}"


def source_audience(source_id: int, figures: bool) -> str:
    """The audience of a data source's passages, or of its figures."""
    return f"{'figures' if figures else 'passages'} {source_id}"


def encode(passage: Text, audiences: Iterable[str]) -> str:
    """The codes that a passage is found by."""
    title, about = set(_codes(passage.title)), set(_codes(passage.about))
    counts = Counter(_codes(passage.text))
    repeated = [code for code, count in counts.items() if count > 1 and code not in _STOP_CODES]
    topics = set(sorted(repeated, key=counts.__getitem__, reverse=True)[:TOPICS])
    codes = [*map(_code, audiences), *counts, *(title | about).difference(counts)]
    # A long document's title would otherwise make each of its passages a good match.
    if passage.position == 0:
        codes += map(Field.TITLE.value.__add__, title)
        topics |= title | about
    codes += map(Field.TOPIC.value.__add__, topics)
    return _array(codes)


def add(passages: Sequence[tuple[Text, str]]) -> None:
    """Store passages, each with its codes. Call it in a transaction."""
    # Not bulk_create(), which would take longer than the database does.
    with connection.cursor() as cursor:
        for start in range(0, len(passages), _ROWS):
            texts, codes = zip(*passages[start : start + _ROWS], strict=True)
            _insert(cursor, _PASSAGES, Text._fields, texts, "RETURNING id")
            ids = sorted(pk for (pk,) in cursor.fetchall())
            _insert(cursor, _POSTINGS, ("passage_id", "codes"), [*zip(ids, codes, strict=True)])


def remove(column: str, ids: Sequence[int]) -> None:
    """Drop the passages with these values of ``entry_id`` or ``document_id``."""
    chosen = f"FROM {_PASSAGES} WHERE {column} IN ({', '.join(['%s'] * len(ids))})"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id {chosen}", ids)
        # By key, since PostgreSQL scans the table for a join that it has no statistics on.
        doomed = cursor.fetchall()
        cursor.executemany(f"DELETE FROM {_POSTINGS} WHERE passage_id = %s", doomed)
        if doomed:
            cursor.execute(f"DELETE {chosen}", ids)


def add_document(document: Document) -> None:
    """Index a document's parts in place of its old ones, in the transaction that wrote them."""
    passages = []
    parts = document.parts.order_by("kind", "position")
    for pk, kind, position, text in parts.values_list("pk", "kind", "position", "text"):
        if figure := kind in Part.PICTURES:
            passage = Text(text, document.name, "", document_id=document.pk, figure_id=pk)
        else:
            passage = Text(document.name, "", text, position, document_id=document.pk)
        passages.append((passage, encode(passage, [source_audience(document.source_id, figure)])))
    remove("document_id", [document.pk])
    add(passages)
    transaction.on_commit(settle, robust=True)


def settle() -> None:
    """After writing, merge what GIN has set aside, which every search would have to scan."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT gin_clean_pending_list(oid) FROM pg_class "
                "WHERE oid = %s::regclass AND pg_has_role(relowner, 'USAGE')",
                [f"{_POSTINGS}_gin"],
            )


def match(
    wanted: Iterable[str], field: Field, audiences: Collection[str], limit: int, offset: int
) -> list[int]:
    """One page of the passages that have all of the terms and any of the audiences."""
    every = [_code(term) + field.value for term in wanted]
    some = [*map(_code, audiences)]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # The subqueries hide the codes from the planner, which would scan the table for a
            # common one. An ORDER BY would read every match.
            cursor.execute(
                f"SELECT passage_id FROM {_POSTINGS} WHERE codes @> (SELECT %s::integer[]) "
                "AND codes && (SELECT %s::integer[]) LIMIT (SELECT %s) OFFSET %s",
                [_array(every), _array(some), limit, offset],
            )
        else:
            query = f"{' AND '.join(map(str, every))} AND ({' OR '.join(map(str, some))})"
            cursor.execute(
                f"SELECT rowid FROM {_FTS} WHERE {_FTS} MATCH %s LIMIT %s OFFSET %s",
                [query, limit, offset],
            )
        return sorted(pk for (pk,) in cursor.fetchall())


def _insert(
    cursor: Any, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], ending: str = ""
) -> None:
    values = ", ".join([f"({', '.join(['%s'] * len(columns))})"] * len(rows))
    cursor.execute(
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES {values} {ending}",
        [value for row in rows for value in row],
    )
