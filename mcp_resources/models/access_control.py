"""The columns of an access rule."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from mcp_resources.core import access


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
