"""One worker at a time for each data source, across processes, and none for long after a crash."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import connection
from django.db.models import Q
from django.utils import timezone

from mcp_resources.core import threads
from mcp_resources.models import DataSource

LEASE = timedelta(seconds=20)
RENEW_SECONDS = 5


def unleased() -> Q:
    """Selects the data sources that nobody is working on."""
    return Q(leased_until=None) | Q(leased_until__lt=timezone.now())


@contextmanager
def lease(source_id: int) -> Iterator[bool]:
    """Hold a data source for as long as the block runs. Yields False if another worker does."""
    token = secrets.token_hex(8)
    free = DataSource.objects.filter(unleased(), pk=source_id)
    if not free.update(lease=token, leased_until=timezone.now() + LEASE, enqueued_at=None):
        yield False
        return
    held, done = DataSource.objects.filter(pk=source_id, lease=token), threading.Event()

    def renew() -> None:
        while not done.wait(RENEW_SECONDS):
            with suppress(*threads.DATABASE_ERRORS):
                held.update(leased_until=timezone.now() + LEASE)
            connection.close()

    threading.Thread(target=renew, name="mcp-lease", daemon=True).start()
    try:
        yield True
    finally:
        done.set()
        held.update(lease="", leased_until=None, enqueued_at=None)
