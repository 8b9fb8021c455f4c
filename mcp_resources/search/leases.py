"""Give each source of the queue to one worker at a time, across processes.

A lease that is not renewed expires, so another worker carries on after a crash.
"""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from mcp_resources.core import threads
from mcp_resources.models import IndexLease

LEASE = timedelta(seconds=20)
RENEW_SECONDS = 5
# A task that has not started after this long is assumed to be lost.
RESERVATION = timedelta(minutes=5)


def active(kind: str) -> QuerySet[IndexLease]:
    """The leases of the sources that have a worker, or a task on its way."""
    return IndexLease.objects.filter(kind=kind, until__gt=timezone.now())


def reserve(kind: str, source_id: int) -> bool:
    """Reserve a source for a task, so that no other process enqueues one. False if it is taken."""
    expired = _row(kind, source_id).filter(until__lte=timezone.now())
    return bool(expired.update(holder="", until=timezone.now() + RESERVATION))


def cancel_reservation(kind: str, source_id: int) -> None:
    """Let a new task be enqueued for a source, unless a worker has it."""
    IndexLease.objects.filter(kind=kind, source_id=source_id, holder="").delete()


@contextmanager
def hold(kind: str, source_id: int) -> Iterator[bool]:
    """Hold a source for as long as the block runs. Yields False if another worker does."""
    token = secrets.token_hex(8)
    free = _row(kind, source_id).filter(Q(holder="") | Q(until__lte=timezone.now()))
    if not free.update(holder=token, until=timezone.now() + LEASE):
        yield False
        return
    held, done = IndexLease.objects.filter(holder=token), threading.Event()

    def renew() -> None:
        while not done.wait(RENEW_SECONDS):
            with suppress(*threads.DATABASE_ERRORS):
                held.update(until=timezone.now() + LEASE)
            connection.close()

    threading.Thread(target=renew, name="mcp-lease", daemon=True).start()
    try:
        yield True
    finally:
        done.set()
        held.delete()


def _row(kind: str, source_id: int) -> QuerySet[IndexLease]:
    """Select the source's lease, after creating an expired one if there is none."""
    lease = IndexLease(kind=kind, source_id=source_id, until=timezone.now() - LEASE)
    IndexLease.objects.bulk_create([lease], ignore_conflicts=True)
    return IndexLease.objects.filter(kind=kind, source_id=source_id)
