"""Count reads in memory, and add them to the database in batches."""

import logging
from collections import defaultdict

from django.db import DatabaseError, InterfaceError

from mcp_resources.core import threads
from mcp_resources.db.bulk_writes import add_usage

logger = logging.getLogger(__name__)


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
                await threads.query(add_usage, reads, errors, pool_name="usage")
        except (DatabaseError, InterfaceError) as error:
            logger.warning("The read counts of %d entries were not saved: %s", len(reads), error)
