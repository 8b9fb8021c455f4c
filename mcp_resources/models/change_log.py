"""The tables of the change log. See ``mcp_resources.db.changes``."""

from django.db import models


class Generation(models.Model):
    """The one row that every change raises."""

    value = models.BigIntegerField(default=0)
    # Random for each change: tells a restored database from one that only moved on.
    stamp = models.CharField(max_length=16, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.value)


class Change(models.Model):
    """What one generation touched: for each kind of thing, a list of keys."""

    generation = models.BigIntegerField(primary_key=True)
    previous_stamp = models.CharField(max_length=16, blank=True)
    touched = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.generation)
