"""How often entries are read."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from mcp_resources.models.entries import Entry


class Usage(models.Model):
    """The reads of one entry in one hour. ``reads`` includes those that failed."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="usage", db_index=False)
    hour = models.DateTimeField(db_index=True)
    reads = models.PositiveBigIntegerField(default=0)
    errors = models.PositiveBigIntegerField(default=0)
    last_error = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        verbose_name = verbose_name_plural = _("usage overview")
        constraints = [models.UniqueConstraint(fields=["entry", "hour"], name="mcp_usage_hour")]

    def __str__(self) -> str:
        return f"{self.reads} reads at {self.hour}"
