"""Tally reads and searches in memory, and add them to the audit trail in batches."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from time import time

from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, InterfaceError

from mcp_resources.catalogue.visibility import OutOfView, ResolvedResource, View
from mcp_resources.core import threads
from mcp_resources.core.access import Principal
from mcp_resources.core.exceptions import Cancelled, InvalidParams, NotFound, ReadError
from mcp_resources.db import audit_rows
from mcp_resources.db.audit_rows import Pending, Tally

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 5
FLUSH_ROWS = 5000
MAX_PENDING = 50_000
"""The most rows that wait for a database that is out of reach."""

_OUTCOMES = {NotFound: "not found", InvalidParams: "bad value", Cancelled: "cancelled"}


def outcome_of(error: BaseException) -> str:
    """How a read that raised this ended, as far as its caller can tell."""
    return next((name for kind, name in _OUTCOMES.items() if isinstance(error, kind)), "failed")


def explain(
    view: View, uri: str, resource: ResolvedResource | None, error: ReadError
) -> tuple[str, ResolvedResource | int | None]:
    """A failed read's true outcome, and the resource or retired entry that it was aimed at."""
    if isinstance(error.__cause__, PermissionDenied):
        return "refused", resource
    if not isinstance(error, OutOfView) or (found := view.occupant(uri)) is None:
        return outcome_of(error), resource
    entry, normalised, params = found
    if entry.handler is None:
        return "not found", entry.id
    aimed_at = ResolvedResource(entry, entry.handler, entry.version_id, normalised, params)
    return "not found" if view.find(uri) else "refused", aimed_at


class AuditTrail:
    """What callers have done since the last flush."""

    def __init__(self) -> None:
        self._pending: Pending = {}
        self._unsaved: Pending = {}
        self._dropped = 0
        self._is_full = asyncio.Event()
        self._flushing: asyncio.Task[None] | None = None

    def add(
        self,
        principal: Principal,
        address: str | None,
        slug: str | None,
        action: str,
        outcome: str,
        subject: str,
        reached: ResolvedResource | int | None = None,
        results: Sequence[str | int] = (),
    ) -> None:
        """Count a read of a URI or a search for a query. ``reached`` may be an entry's id."""
        now = time()
        resource = reached if isinstance(reached, ResolvedResource) else None
        key = (
            now // 60,
            principal.username,
            principal.credential,
            principal.client,
            address,
            slug,
            action,
            outcome,
            subject,
            resource.version_id if resource else None,
        )
        if (tally := self._pending.get(key)) is not None:
            tally.count += 1
            tally.last = now
            return
        if len(self._pending) >= MAX_PENDING:
            self._dropped += 1
            return
        tally = self._pending[key] = Tally(now, now, results=results)
        if resource is not None:
            tally.entry_id, tally.source_id = resource.entry.id, _data_source(resource)
            tally.version = resource.label if outcome == "ok" else ""
        elif isinstance(reached, int):
            tally.entry_id = reached
        if len(self._pending) == FLUSH_ROWS:
            self._is_full.set()

    async def run(self) -> None:
        """Flush every few seconds, and sooner when many rows wait."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_full.wait(), FLUSH_SECONDS)
            self._is_full.clear()
            await self.flush()

    async def flush(self) -> None:
        """Write what waits. If the database is out of reach, it waits for the next flush."""
        # A write outlives a cancelled flush, and a second one beside it would count twice.
        if self._flushing is not None:
            await asyncio.shield(self._flushing)
        self._flushing = asyncio.create_task(self._write())
        await asyncio.shield(self._flushing)

    def save(self) -> None:
        """Write what waits on this thread, for a view that has no event loop."""
        try:
            audit_rows.write(self._pending)
        except (DatabaseError, InterfaceError) as error:
            logger.error("A read is missing from the audit trail: %s", error)

    async def _write(self) -> None:
        try:
            if self._unsaved:
                await threads.query(audit_rows.write, self._unsaved, pool_name="usage")
            self._unsaved, self._pending = self._pending, {}
            if self._unsaved:
                await threads.query(audit_rows.write, self._unsaved, pool_name="usage")
        except threads.DATABASE_ERRORS as error:
            logger.warning("The audit trail waits for the database: %s", error)
        except Exception:
            # Trying these again would fail again, and hold up every later row.
            logger.exception("%d rows are missing from the audit trail.", len(self._unsaved))
            self._unsaved = {}
        if self._dropped:
            logger.error("%d reads are missing from the audit trail.", self._dropped)
            self._dropped = 0


def _data_source(resource: ResolvedResource) -> int | None:
    """The data source in the URI of a template that serves those of every team."""
    given = resource.params.get("dataSourceId") if resource.handler.data_source_role else None
    return int(given) if isinstance(given, str) and given.isdecimal() and len(given) < 19 else None
