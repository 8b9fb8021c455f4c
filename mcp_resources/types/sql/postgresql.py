"""Run an operator's query on PostgreSQL, in a read-only transaction that is rolled back."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from django.db import Error, transaction

from mcp_resources.core.exceptions import InvalidParams, ReadError
from mcp_resources.types.private_tables import closed_to_sql
from mcp_resources.types.sql import postgresql_loaders

logger = logging.getLogger(__name__)

MARKER = "$"

# A query can switch to any role that its own is a member of, so all of those count.
_PREPARE = """
    WITH roles AS MATERIALIZED (
        SELECT oid, rolname, rolsuper FROM pg_catalog.pg_roles
        WHERE pg_has_role(session_user, oid, 'MEMBER')
    )
    SELECT
        (
            SELECT min(relname::text) FROM pg_catalog.pg_class AS class, roles
            WHERE relname = ANY($1::name[])
                AND has_any_column_privilege(roles.oid, class.oid, 'SELECT')
        ),
        (
            SELECT bool_or(
                rolsuper OR rolname IN ('pg_read_server_files', 'pg_execute_server_program')
            ) FROM roles
        ),
        set_config('transaction_read_only', 'on', true),
        set_config('statement_timeout', $2, true)
"""


@contextmanager
def select(
    database: Any, query: str, values: Sequence[Any], limit: int, deadline: float
) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The columns and rows. Raises ``ReadError``, or ``TimeoutError`` at the deadline."""
    try:
        with transaction.atomic(database.alias):
            # Through Django's cursor first, where a tenant back end sets its search path.
            database.cursor().close()
            _prepare(database, deadline)
            # Django's cursors paste values into the text, and run "select 1; commit; insert".
            # This one binds them on the server, and declares a single SELECT.
            with psycopg.RawServerCursor(database.connection, "mcp_resources") as cursor:
                try:
                    cursor.execute(query, values)
                except psycopg.DataError as error:
                    kind = InvalidParams if any(values) else ReadError
                    raise kind(f"A value does not fit: {error.diag.message_primary}") from None
                columns = [column.name for column in cursor.description or ()]
                # One statement under one time limit, and its rows arrive one by one.
                fetch = f"FETCH {limit:d} FROM mcp_resources"
                reader = psycopg.Cursor(database.connection)
                postgresql_loaders.register(reader.adapters)
                stream: Any = reader.stream(fetch)
                with closing(stream):
                    yield columns, stream
            transaction.set_rollback(True, database.alias)
    except psycopg.errors.QueryCanceled:
        raise TimeoutError from None
    except (psycopg.Error, Error) as error:
        raise ReadError(_explain(database.alias, error)) from None


def _prepare(database: Any, deadline: float) -> None:
    milliseconds = max(math.ceil((deadline - time.monotonic()) * 1000), 1)
    with psycopg.RawCursor(database.connection) as cursor:
        cursor.execute(_PREPARE, [sorted(closed_to_sql()), str(milliseconds)])
        table, reads_files, *_ = cursor.fetchall()[0]
    if table or reads_files:
        what = f'the table "{table}"' if table else "the server's files"
        raise ReadError(
            f'The role of the database "{database.alias}" can read {what}. '
            "Queries need a role that can read only what they may show."
        )


def _explain(alias: str, error: Exception) -> str:
    if isinstance(error, psycopg.DataError):
        # Its message would quote a value, perhaps of a row that the query does not show.
        return f"The query failed on a row's value: {type(error).__name__}."
    if isinstance(error, psycopg.Error) and (error.sqlstate or "08")[:2] not in ("08", "28", "57"):
        return f"The query failed: {error.diag.message_primary}"
    logger.warning('The database "%s" cannot be reached: %s', alias, error)
    return f'The database "{alias}" cannot be reached.'
