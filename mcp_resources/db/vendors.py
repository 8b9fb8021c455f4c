"""What the app does differently on SQLite and on PostgreSQL."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from mcp_resources.models import Generation


def is_supported() -> bool:
    """Whether the default database can hold the catalogue."""
    return connection.vendor in ("sqlite", "postgresql")


def defers_write_lock() -> bool:
    """Whether a transaction locks at its first write, and so fails at once if it read before."""
    mode = connection.settings_dict["OPTIONS"].get("transaction_mode") or ""
    return connection.vendor == "sqlite" and mode.upper() not in ("IMMEDIATE", "EXCLUSIVE")


@contextmanager
def writing() -> Iterator[None]:
    """A transaction that reads and then writes, and waits for other writers on SQLite too."""
    with transaction.atomic():
        if defers_write_lock():
            # This matches no row. It only takes the lock, while waiting is still possible.
            Generation.objects.filter(pk=0).update(value=0)
        yield


def take_turn(name: str) -> None:
    """Wait for other transactions that took this turn to end. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            key = zlib.crc32(f"mcp_resources {name}".encode())
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [key])


@contextmanager
def consistent_reads() -> Iterator[None]:
    """Make several queries see the same state. After an error, close the connection."""
    # Not atomic(), which takes SQLite's write lock in the IMMEDIATE mode that writers need.
    postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if postgres else "BEGIN")
        yield
        cursor.execute("COMMIT")
