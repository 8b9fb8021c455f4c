"""Delete old rows from the tables that grow with time. Versions and history are never pruned."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Model, QuerySet
from django.utils import timezone

from mcp_resources.core import conf
from mcp_resources.db.batching import BATCH
from mcp_resources.db.vendors import writing
from mcp_resources.models import Audit, CallRecord, SessionRecord, Ticket, Token, Tombstone, Usage

# The usage overview shows 30 days.
USAGE_DAYS = 31
ENDED_TOKEN_DAYS = 365


@dataclass(frozen=True)
class Retention:
    """Rows go ``days`` after the time in their ``field``, and the oldest beyond ``max_rows``.

    Both are functions, so that they can come from settings.
    """

    model: type[Model]
    field: str
    days: Callable[[], float] = lambda: 0
    max_rows: Callable[[], int] | None = None

    def overdue(self) -> list[QuerySet[Any, Any]]:
        """Queries for the primary keys of the rows to delete."""
        keys = self.model._base_manager.order_by().values_list("pk", flat=True)
        oldest = timezone.now() - timedelta(days=self.days())
        surplus = [keys.order_by(f"-{self.field}")[self.max_rows() :]] if self.max_rows else []
        return [keys.filter(**{f"{self.field}__lte": oldest}), *surplus]


retentions: dict[tuple[type[Model], str], Retention] = {}


def register(retention: Retention) -> None:
    """Have every serving process prune a table. A large one needs an index on the field."""
    retentions[retention.model, retention.field] = retention


def prune() -> bool:
    """Delete one batch from each table, so that no writer waits long. True if more may be left."""
    has_more = False
    for retention in retentions.values():
        for query in retention.overdue():
            # Only a table with something to delete takes SQLite's write lock.
            if query.exists():
                with writing():
                    # Again, because a row may have been renewed since.
                    rows = retention.model._base_manager.filter(pk__in=query[:BATCH])
                    has_more |= rows.delete()[0] >= BATCH
    return has_more


register(Retention(Usage, "hour", lambda: USAGE_DAYS))
register(
    Retention(Audit, "at", lambda: conf.current().AUDIT_DAYS, lambda: conf.current().AUDIT_MAX_ROWS)
)
register(Retention(Tombstone, "deleted_at", lambda: max(USAGE_DAYS, conf.current().AUDIT_DAYS)))
register(Retention(Token, "expires_at", lambda: ENDED_TOKEN_DAYS))
register(Retention(Token, "revoked_at", lambda: ENDED_TOKEN_DAYS))
register(Retention(Ticket, "expires_at"))
register(Retention(SessionRecord, "expires_at"))
register(Retention(CallRecord, "expires_at"))
