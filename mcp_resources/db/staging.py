"""Make a very large change on SQLite without holding its one write lock for long.

The change is made on a private copy of the database, in which triggers note each row that it
touches. Then one short transaction checks that nobody else changed those rows, and copies them.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, IntegrityError, connections, transaction
from django.utils.translation import gettext as _

from mcp_resources.core.conf import KIB
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import changes

MIN_ENTRIES = 2000
"""A change to fewer entries holds the lock for under a second as it is."""

# A database that is larger than this for each entry takes too long to copy.
_BYTES_PER_ENTRY = 256 * KIB
# The copy skips this many keys of each table, which are left for what others add meanwhile.
_KEY_GAP = 100_000
# Pages that do not fit in the cache are written twice, and the commit then reads its log again.
_CACHE_KIB = 256 * KIB


class _Table(NamedTuple):
    """A table's quoted names. In the copy, ``old`` has its replaced rows and ``new`` their keys."""

    name: str
    key: str
    columns: list[str]
    old: str
    new: str


@contextmanager
def recording(entries: int) -> Iterator[None]:
    """Like ``changes.recording``, for a change to this many entries. Raises ``Conflict``."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if not (tables := _tables(database) if _is_worthwhile(database, entries) else None):
        with changes.recording():
            yield
        return
    # The copy is made through sqlite3 itself, whose errors callers know only as Django's.
    with TemporaryDirectory(prefix="mcp-import-") as folder, database.wrap_database_errors:
        path = str(Path(folder) / "copy.sqlite3")
        with _on_copy(database, path, tables), changes.recording() as pending:
            yield
            # The change log and the commit's hooks belong to the real transaction.
            touched, hooks = dict(pending), database.run_on_commit
            pending.clear()
            database.run_on_commit = []
        try:
            with _attached(database.connection, path), changes.recording() as announced:
                _merge(database, tables)
                announced.update(touched)
                for _savepoints, hook, robust in hooks:
                    transaction.on_commit(hook, robust=robust)
        except IntegrityError as error:
            raise _conflict() from error


def _is_worthwhile(database: Any, entries: int) -> bool:
    if database.vendor != "sqlite" or entries < MIN_ENTRIES or database.is_in_memory_db():
        return False
    size = Path(database.settings_dict["NAME"]).stat().st_size
    # An open transaction has the lock already.
    return bool(database.get_autocommit()) and size <= entries * _BYTES_PER_ENTRY


def _tables(database: Any) -> list[_Table] | None:
    """Every table, or None if the site has triggers or tables that cannot be merged by key."""
    quote, tables = database.ops.quote_name, []
    with database.cursor() as cursor:
        cursor.execute("SELECT name, type, rootpage FROM sqlite_master ORDER BY rowid")
        for name, kind, first_page in cursor.fetchall():
            if kind == "trigger" or (kind == "table" and not first_page):
                return None
            if kind == "table" and not name.startswith("sqlite_"):
                cursor.execute("SELECT name, pk FROM pragma_table_info(%s)", [name])
                columns = {quote(column): is_key for column, is_key in cursor.fetchall()}
                if len(keys := [column for column in columns if columns[column]]) != 1:
                    return None
                notes = quote(f"old {name}"), quote(f"new {name}")
                tables.append(_Table(quote(name), keys[0], list(columns), *notes))
    return tables


@contextmanager
def _on_copy(database: Any, path: str, tables: list[_Table]) -> Iterator[None]:
    """Send this thread's queries to a new copy of the database."""
    real = database.connection
    parameters = database.get_connection_params() | {"database": path, "isolation_level": None}
    with closing(database.get_new_connection(parameters)) as copy:
        copy.execute("PRAGMA synchronous = OFF")
        copy.execute("PRAGMA journal_mode = MEMORY")
        real.backup(copy)
        copy.execute("PRAGMA journal_mode = MEMORY")
        copy.execute(f"PRAGMA cache_size = -{_CACHE_KIB // 4}")
        # The real transaction checks them.
        copy.execute("PRAGMA foreign_keys = OFF")
        copy.executescript(f"""
            INSERT INTO sqlite_sequence SELECT name, 0 FROM sqlite_master
            WHERE type = 'table' AND name NOT IN (SELECT name FROM sqlite_sequence);
            UPDATE sqlite_sequence SET seq = seq + {_KEY_GAP};
            {"".join(map(_triggers, tables))}
        """)
        database.connection = copy
        try:
            yield
        finally:
            database.connection = real


def _triggers(table: _Table) -> str:
    name, key, columns, old, new = table

    def once(row: str) -> str:
        # Not OR IGNORE, which the statement that fires a trigger can override. The plus sign
        # removes the key's type, with which SQLite would scan the table instead of its index.
        return f"WHERE NOT EXISTS (SELECT 1 FROM {new} WHERE id = +{row}.{key})"

    def note(row: str) -> str:
        return f"INSERT INTO {new} SELECT {row}.{key} {once(row)}"

    keep_old = f"INSERT INTO {old} SELECT {', '.join(f'OLD.{c}' for c in columns)} {once('OLD')}"
    steps = {
        "INSERT": note("NEW"),
        "UPDATE": f"{keep_old}; {note('OLD')}; {note('NEW')}",
        "DELETE": f"{keep_old}; {note('OLD')}",
    }
    return f"""
        CREATE TABLE {old} AS SELECT {", ".join(columns)} FROM {name} WHERE 0;
        CREATE TABLE {new} (id PRIMARY KEY) WITHOUT ROWID;
    """ + "".join(
        f'CREATE TEMP TRIGGER "{event} {name[1:]} AFTER {event} ON {name} BEGIN {body}; END;'
        for event, body in steps.items()
    )


@contextmanager
def _attached(real: sqlite3.Connection, path: str) -> Iterator[None]:
    (usual,) = real.execute("PRAGMA cache_size").fetchone()
    real.execute("ATTACH DATABASE ? AS staged", [path])
    try:
        real.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        yield
    finally:
        real.execute(f"PRAGMA cache_size = {usual}")
        real.execute("DETACH DATABASE staged")


def _merge(database: Any, tables: list[_Table]) -> None:
    with database.cursor() as cursor:
        for name, key, columns, old, new in tables:
            if not cursor.execute(f"SELECT 1 FROM {new} LIMIT 1").fetchall():
                continue
            listed, before = ", ".join(columns), f"(SELECT {key} FROM {old})"
            same = " AND ".join(f"now.{column} IS was.{column}" for column in columns)
            kept = f"SELECT 1 FROM main.{name} now WHERE now.{key} = was.{key} AND {same}"
            if cursor.execute(f"SELECT 1 FROM {old} was WHERE NOT EXISTS ({kept})").fetchall():
                raise _conflict()
            # Django's foreign keys are checked at the commit, so a row may be gone until then.
            cursor.execute(f"DELETE FROM main.{name} WHERE {key} IN {before}")
            cursor.execute(
                f"INSERT INTO main.{name} ({listed}) SELECT {listed} FROM staged.{name} "
                f"WHERE {key} IN (SELECT id FROM {new})"
            )


def _conflict() -> Conflict:
    return Conflict(_("Someone else changed part of this in the meantime. Nothing was written."))
