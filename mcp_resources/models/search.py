"""The state of the indexing queue."""

from typing import Any

from django.db import models
from django.utils import timezone

from mcp_resources.models.server_state import InternalModel


class CodesField(models.TextField):
    """A column of the full-text index of 0.1.0, whose first migration names this class."""

    def db_type(self, connection: Any) -> str | None:
        return "integer[]" if connection.vendor == "postgresql" else super().db_type(connection)


class Unindexed(InternalModel):
    """An entry whose change has not reached the index yet."""

    entry_id = models.BigIntegerField(db_index=True)
    since = models.DateTimeField(default=timezone.now)


class IndexLease(InternalModel):
    """Which worker is indexing a source of the queue, or that a task has been enqueued for it."""

    kind = models.CharField(max_length=32)
    source_id = models.BigIntegerField()
    # The worker's random token. It is empty until the task starts.
    holder = models.CharField(max_length=16, blank=True)
    until = models.DateTimeField()

    class Meta(InternalModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["kind", "source_id"], name="mcp_index_lease")
        ]
