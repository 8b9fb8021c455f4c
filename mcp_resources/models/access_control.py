"""The columns of an access rule, and what the site's code and settings have said about access."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from mcp_resources.core import access
from mcp_resources.models.server_state import InternalModel


class Visibility(models.TextChoices):
    AUTHENTICATED = access.AUTHENTICATED, _("Anyone with credentials")
    GROUPS = access.GROUPS, _("Only these groups")
    PUBLIC = access.PUBLIC, _("Public")


class AccessControlMixin(models.Model):
    """Something that only some callers may see."""

    visibility = models.CharField(
        _("visibility"), max_length=16, choices=Visibility, default=Visibility.AUTHENTICATED
    )
    groups = models.ManyToManyField(
        "auth.Group", verbose_name=_("groups"), blank=True, related_name="mcp_%(class)s_set"
    )
    scopes = models.JSONField(_("required scopes"), default=list, blank=True)

    class Meta:
        abstract = True

    @property
    def access(self) -> access.Access:
        """The rule as a value. It makes a query unless ``groups`` is prefetched."""
        groups = self.groups.all() if self.pk and self.visibility == Visibility.GROUPS else ()
        return access.Access.of(self, (group.pk for group in groups))


class DeclaredGroup(InternalModel):
    """The group that a name in code or settings stands for, whatever it is called now."""

    # Where the name is written, so that each place can forget its own names.
    source = models.CharField(max_length=32)
    name = models.CharField(max_length=150)
    group = models.ForeignKey("auth.Group", models.CASCADE, related_name="+")

    class Meta(InternalModel.Meta):
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="mcp_group_name")]

    def __str__(self) -> str:
        return self.name


class DeclaredAccess(InternalModel):
    """The rule that a ``@resource`` had at the last migrate, to tell when the code changes it."""

    entry = models.OneToOneField("Entry", models.CASCADE, primary_key=True, related_name="+")
    visibility = models.CharField(max_length=16)
    # By the names that the code uses.
    groups = models.JSONField(default=list)
    scopes = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.visibility
