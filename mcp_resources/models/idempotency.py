"""The tool calls that must not run twice."""

from django.db import models


class CallRecord(models.Model):
    """A call under one caller's idempotency key: under way, or ended with its outcome."""

    key = models.CharField(max_length=64, primary_key=True)
    expires_at = models.DateTimeField(db_index=True)
    value = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key
