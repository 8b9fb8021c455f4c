"""What serving processes share: the change log, HTTP sessions and idempotent tool calls."""

from django.db import models


class InternalModel(models.Model):
    """A table that nobody sees or edits, and that therefore has no permissions."""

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
