"""Run an operator's query on SQLite, on a connection of its own that can only select."""

import base64
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from mcp_resources.core import conf
from mcp_resources.core.exceptions import InvalidParams, ReadError, TooLarge
from mcp_resources.types.private_tables import closed_to_sql
from mcp_resources.types.sql.sqlite_affinity import AdaptedQuery

MARKER = "?"

_HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
# These show the pages, samples and statistics of every table.
_INTERNAL = ("sqlite_dbpage", "sqlite_stat", "sqlite_stmt", "dbstat", "pragma_")
_VIRTUAL_TABLES = "SELECT lower(name) FROM sqlite_master WHERE type = 'table' AND rootpage = 0"
_STEPS_BETWEEN_CHECKS = 10_000
_ONLY_SELECT = "A query must be one SELECT, which changes nothing."


class _Authorizer:
    """Decides what a statement may do, and remembers why it said no."""

    def __init__(self) -> None:
        self.closed = {table.lower() for table in closed_to_sql()}
        # A full-text index keeps its table's text in tables named after it.
        self.prefixes = (*_INTERNAL, *(f"{table}_fts" for table in self.closed))
        self.refusal = ""

    def refuses(self, table: str) -> bool:
        if refused := table.lower() in self.closed or table.lower().startswith(self.prefixes):
            self.refusal = f'The table "{table}" is closed to queries.'
        return refused

    def authorise(self, action: int, name: str | None, *details: str | None) -> int:
        if action == sqlite3.SQLITE_READ:
            return sqlite3.SQLITE_DENY if self.refuses(name or "") else sqlite3.SQLITE_OK
        # Opening a virtual table, such as json_each, asks for these and writes nothing.
        opening = (
            (sqlite3.SQLITE_UPDATE, "sqlite_master"),
            (sqlite3.SQLITE_PRAGMA, "data_version"),
        )
        if action in _HARMLESS or (action, name) in opening:
            return sqlite3.SQLITE_OK
        self.refusal = _ONLY_SELECT
        return sqlite3.SQLITE_DENY

    def check_program(self, program: list[Any], roots: dict[int, str]) -> None:
        """Refuse what the authorizer is not asked about: a join with USING, and VACUUM."""
        for _, opcode, _, root, *_ in program:
            if opcode in ("OpenRead", "ReopenIdx") and self.refuses(roots.get(root, "")):
                raise ReadError(self.refusal)
        if all(step[1] != "ResultRow" for step in program):
            raise ReadError(_ONLY_SELECT)


def _text(data: bytes) -> str | dict[str, str]:
    """SQLite lets any bytes be text. What is not UTF-8 comes with its bytes, so none is lost."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"text": data.decode(errors="replace"), "bytes": base64.b64encode(data).decode()}


@contextmanager
def select(
    database: Any, query: str, values: Sequence[Any], limit: int, deadline: float
) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The columns and rows. Raises ``ReadError``, or ``TimeoutError`` at the deadline."""
    guard, largest = _Authorizer(), conf.current().MAX_CONTENT_BYTES
    name = str(database.settings_dict["NAME"])
    uri = name if name.startswith("file:") else f"{Path(name).absolute().as_uri()}?mode=ro"
    adapted = None
    try:
        # Not Django's connection, whose REGEXP runs in Python where no time limit stops it.
        connection = sqlite3.connect(uri, timeout=deadline - time.monotonic(), uri=True)
        with closing(connection):
            connection.text_factory = _text
            connection.execute("PRAGMA query_only = ON")
            roots = dict(connection.execute("SELECT rootpage, tbl_name FROM sqlite_master"))
            virtual = {name for (name,) in connection.execute(_VIRTUAL_TABLES)}
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(largest, 2**31 - 1))
            connection.set_authorizer(guard.authorise)
            connection.set_progress_handler(
                lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS
            )
            guard.check_program(connection.execute(f"EXPLAIN {query}", values).fetchall(), roots)
            if not limit:
                yield [], iter(())
                return
            # This only repeats parts of the query, so it reads no table that was not checked.
            adapted = AdaptedQuery(connection, query, values, virtual)
            cursor = connection.execute(adapted.text, values)
            yield (
                [adapted.column_name(each[0]) for each in cursor.description],
                islice(cursor, limit),
            )
    except sqlite3.Error as error:
        if adapted and adapted.refused:
            message = f'"{adapted.refused[0][:100]}" is not a number, such as 1000 or 2.5.'
            raise InvalidParams(message) from None
        code = getattr(error, "sqlite_errorcode", None)
        if code in (sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_BUSY):
            raise TimeoutError from None
        if code == sqlite3.SQLITE_TOOBIG:
            raise TooLarge(largest) from None
        if code == sqlite3.SQLITE_CANTOPEN:
            raise ReadError(f'The database "{database.alias}" cannot be reached.') from None
        raise ReadError(guard.refusal or f"The query failed: {error}") from None
