"""Count reads in memory, and add them to the database in batches."""

import logging
from collections import defaultdict

from django.db import DatabaseError, InterfaceError, connection, transaction
from django.utils import timezone

from mcp_resources.core import threads
from mcp_resources.db.batching import batches
from mcp_resources.models import Entry, Usage

logger = logging.getLogger(__name__)

_TABLE = Usage._meta.db_table
# The ORM's upsert can only replace a value, and several processes add to the same row.
_ADD = f"""
    INSERT INTO {_TABLE} (entry_id, hour, reads, errors, last_error)
    SELECT id, %s, %s, %s, %s FROM {Entry._meta.db_table} WHERE id = %s
    ON CONFLICT (entry_id, hour) DO UPDATE SET
        reads = {_TABLE}.reads + excluded.reads,
        errors = {_TABLE}.errors + excluded.errors,
        last_error = COALESCE(NULLIF(excluded.last_error, ''), {_TABLE}.last_error)
"""


class UsageCounter:
    """Reads and errors by entry, since the last flush."""

    def __init__(self) -> None:
        self.reads: defaultdict[int, int] = defaultdict(int)
        self._errors: dict[int, tuple[int, str]] = {}

    def failed(self, entry_id: int, message: str) -> None:
        """Count a read that ended in a back end's failure or a crash."""
        self.reads[entry_id] += 1
        errors = self._errors.get(entry_id, (0, ""))[0]
        self._errors[entry_id] = (errors + 1, message[:500].replace("\x00", ""))

    async def flush(self) -> None:
        """Write the counts. If the database is out of reach they are dropped."""
        reads, self.reads = self.reads, defaultdict(int)
        errors, self._errors = self._errors, {}
        try:
            if reads:
                await threads.query(_write, reads, errors, lane="usage")
        except (DatabaseError, InterfaceError) as error:
            logger.warning("The read counts of %d entries were not saved: %s", len(reads), error)


def _write(reads: dict[int, int], errors: dict[int, tuple[int, str]]) -> None:
    hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    when = connection.ops.adapt_datetimefield_value(hour)
    # In order, so that two processes cannot deadlock.
    rows = [(when, reads[pk], *errors.get(pk, (0, "")), pk) for pk in sorted(reads)]
    for batch in batches(rows):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(_ADD, batch)
