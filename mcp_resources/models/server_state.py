"""What serving processes share: the change log, HTTP sessions, idempotent calls and usage."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class InternalModel(models.Model):
    """A table that only the app writes to, and that therefore has no permissions."""

    class Meta:
        abstract = True
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.pk)


class Generation(InternalModel):
    """The change log's counter: one row, which every change increments."""

    value = models.BigIntegerField(default=0)
    # Random for each change, so that a process can detect a database restored from a backup.
    stamp = models.CharField(max_length=16, blank=True)


class Change(InternalModel):
    """What one generation touched: for each kind of thing, a list of keys."""

    generation = models.BigIntegerField(primary_key=True)
    previous_stamp = models.CharField(max_length=16, blank=True)
    touched = models.JSONField()


class SessionRecord(InternalModel):
    """One subscription, answer, cancellation, log level or stream of a session."""

    session = models.CharField(max_length=32)
    kind = models.CharField(max_length=16)
    key = models.CharField(max_length=64)
    # JSON as text, since PostgreSQL's JSON refuses NUL and a client may send one.
    value = models.TextField()
    expires_at = models.DateTimeField(db_index=True)

    class Meta(InternalModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["session", "kind", "key"], name="mcp_session_record")
        ]


class CallRecord(InternalModel):
    """A call under one caller's idempotency key: under way, or ended with its outcome."""

    key = models.CharField(max_length=64, primary_key=True)
    expires_at = models.DateTimeField(db_index=True)
    value = models.TextField()


class Usage(InternalModel):
    """The reads of one entry in one hour. ``reads`` includes those that failed."""

    # The row outlives its entry, so that past totals stay as they were.
    entry = models.ForeignKey(
        "Entry", models.DO_NOTHING, related_name="usage", db_index=False, db_constraint=False
    )
    hour = models.DateTimeField(db_index=True)
    reads = models.PositiveBigIntegerField(default=0)
    errors = models.PositiveBigIntegerField(default=0)
    last_error = models.TextField(blank=True)

    class Meta(InternalModel.Meta):
        verbose_name = verbose_name_plural = _("usage overview")
        constraints = [models.UniqueConstraint(fields=["entry", "hour"], name="mcp_usage_hour")]

    def __str__(self) -> str:
        return f"{self.reads} reads at {self.hour}"
