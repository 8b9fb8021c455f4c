"""Write and query the inverted index: FTS5 on SQLite, and GIN on PostgreSQL.

The database only intersects sets of numbers. A passage has a code for each of its terms, and one
for each audience that may see it, so what a caller may not see is never even a candidate.
Two keys can share a code, so whoever queries must check what comes back.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, filterfalse, islice
from typing import Any, NamedTuple

import orjson
from django.db import connection, transaction

from mcp_resources.db.batching import batches
from mcp_resources.models import Document, Part, Passage, Posting
from mcp_resources.search import analysis

# How many of the terms that a passage repeats most are taken for its topic.
TOPICS = 8

_PASSAGES, _POSTINGS = Passage._meta.db_table, Posting._meta.db_table
_FTS = f"{_POSTINGS}_fts"
# Rows in one statement, within the 999 parameters that every SQLite takes.
_ROWS = 120
# Added to a term's code, these say where else than just anywhere it stands.
_TITLE, _ABOUT, _TOPIC = 1, 2, 3
# Within PostgreSQL's integer, with room to add those.
_CODES = 2**31 - _TOPIC

Condition = list[list[int]]
"""A passage meets it if it has a code from each list."""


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
    return zlib.crc32(key.encode()) % _CODES


_code_of_word = analysis.Memo(lambda word: _code(analysis.stem(word))).__getitem__
_codes_of_word = analysis.Memo(lambda word: tuple(map(_code, analysis.of_word(word)))).__getitem__
_STOP_CODES = frozenset(map(_code, analysis.STOP_WORDS))


def _codes(text: str) -> Iterable[int]:
    # Most of indexing's time goes here. An ASCII word is one term, and needs no unpacking.
    words = analysis.words(text)
    if text.isascii():
        return map(_code_of_word, words)
    return chain.from_iterable(map(_codes_of_word, words))


def _whole(codes: set[int]) -> int:
    return (sum(codes - _STOP_CODES or codes) + _TOPIC + 1) % _CODES


def _array(codes: list[int]) -> str:
    return f"{{{orjson.dumps(codes).decode()[1:-1]}}}"


def source_audience(source_id: int, figures: bool) -> str:
    """The audience of a data source's passages, or of its figures."""
    return f"{'figures' if figures else 'passages'} {source_id}"


def encode(passage: Text, audiences: Iterable[str], name: str = "") -> str:
    """The codes that a passage is found by. Its title or ``about`` includes ``name``."""
    title, about = set(_codes(passage.title)), set(_codes(passage.about))
    counts = Counter(_codes(passage.text))
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    topics = islice(filterfalse(_STOP_CODES.__contains__, commonest), TOPICS)
    codes = [*map(_code, audiences), *commonest, *filterfalse(counts.__contains__, title | about)]
    codes += [code + _TOPIC for code in topics if counts[code] > 1]
    # A long document's title would otherwise make each of its passages a good match.
    if passage.position == 0:
        codes += [code + _TITLE for code in title] + [code + _ABOUT for code in about]
        codes += {_whole(title), *map(whole, names(name))}
    return _array(codes)


def names(name: str) -> set[str]:
    """What a name is asked for by: itself and, for a file, without its folder and extension."""
    return {name, name.rpartition("/")[2].rsplit(".", 1)[0]} - {""}


def whole(text: str) -> int:
    """One code for all of a text's terms together, in any order."""
    return _whole(set(_codes(text)))


def meant_for(texts: Sequence[str], figures: Sequence[str], wanted: Iterable[str]) -> Condition:
    """The passage is for one of these audiences. A figure also has a term in its caption.

    Its document's name alone would find every picture in it.
    """
    plain = [*map(_code, texts)]
    if not figures:
        return [plain]
    return [[*plain, *map(_code, figures)], [*plain, *(_code(term) + _TITLE for term in wanted)]]


def named(query: str) -> Condition:
    """The title or the name is the query, and no more."""
    return [[whole(query)]]


def anywhere(wanted: Iterable[str]) -> Condition:
    """Each of the terms is somewhere in the passage."""
    return _standing(wanted, 0)


def prominent(wanted: Iterable[str]) -> Condition:
    """Each of the terms is in the title or ``about``, or is a topic."""
    return _standing(wanted, _TITLE, _ABOUT, _TOPIC)


def best_first(wanted: Collection[str]) -> list[Condition]:
    """The ways to have all of the terms, from the one that scores highest down."""
    titled = [*anywhere(wanted), [_code(term) + _TITLE for term in wanted]]
    return [
        _standing(wanted, _TITLE),
        _standing(wanted, _TITLE, _ABOUT),
        *([titled] if len(wanted) > 1 else []),
        prominent(wanted),
        anywhere(wanted),
    ]


def _standing(wanted: Iterable[str], *places: int) -> Condition:
    return [[_code(term) + place for place in places] for term in wanted]


def add(passages: Sequence[tuple[Text, str]]) -> None:
    """Store passages, each with its codes. Call it in a transaction."""
    # Not bulk_create(), which would take longer than the database does.
    with connection.cursor() as cursor:
        for batch in batches(passages, _ROWS):
            texts, codes = zip(*batch, strict=True)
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
        figure = kind in Part.PICTURES
        audiences = [source_audience(document.source_id, figure)]
        if figure:
            passage = Text(text, document.name, "", document_id=document.pk, figure_id=pk)
        else:
            passage = Text(document.name, "", text, position, document_id=document.pk)
        passages.append((passage, encode(passage, audiences, "" if figure else document.name)))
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


def match(condition: Condition, limit: int, offset: int) -> list[int]:
    """One page of the passages that meet the condition."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # The subqueries hide the codes from the planner, which would scan the table for a
            # common one. An ORDER BY would read every match.
            where = " AND ".join(["codes && (SELECT %s::integer[])"] * len(condition))
            cursor.execute(
                f"SELECT passage_id FROM {_POSTINGS} WHERE {where} LIMIT (SELECT %s) OFFSET %s",
                [*map(_array, condition), limit, offset],
            )
        else:
            query = " AND ".join(f"({' OR '.join(map(str, codes))})" for codes in condition)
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
