"""What a handshake client told one process over HTTP, kept for the others."""

from django.db import models


class SessionRecord(models.Model):
    """One subscription, answer, cancellation, log level or stream of a session."""

    session = models.CharField(max_length=32)
    kind = models.CharField(max_length=16)
    key = models.CharField(max_length=64)
    # JSON as text, since PostgreSQL's JSON refuses NUL and a client may send one.
    value = models.TextField()
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["session", "kind", "key"], name="mcp_session_record")
        ]

    def __str__(self) -> str:
        return f"{self.kind} of {self.session}"
