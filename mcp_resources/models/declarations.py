"""What the site's code and settings have said about access."""

from django.db import models

from mcp_resources.models.entries import Entry


class DeclaredGroup(models.Model):
    """The group that a name in code or settings stands for, whatever it is called now."""

    # Where the name is written, so that each place can forget its own names.
    source = models.CharField(max_length=32)
    name = models.CharField(max_length=150)
    group = models.ForeignKey("auth.Group", models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="mcp_group_name")]

    def __str__(self) -> str:
        return self.name


class DeclaredAccess(models.Model):
    """The rule that a ``@resource`` had at the last migrate, to tell when the code changes it."""

    entry = models.OneToOneField(Entry, models.CASCADE, primary_key=True, related_name="+")
    visibility = models.CharField(max_length=16)
    # By the names that the code uses.
    groups = models.JSONField(default=list)
    scopes = models.JSONField(default=list)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.visibility
