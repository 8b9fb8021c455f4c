"""The column that gives an object to a team."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class OwnerMixin(models.Model):
    """Something that only one group's operators may see and change, once it has an owner."""

    # Clearing the owner of a deleted group's objects would open them to every operator.
    owner = models.ForeignKey(
        "auth.Group",
        models.PROTECT,
        null=True,
        blank=True,
        db_index=False,
        related_name="mcp_owned_%(class)s_set",
        verbose_name=_("owner"),
    )

    class Meta:
        abstract = True

    @property
    def owner_name(self) -> str | None:
        """The name of the owning group. It makes a query unless ``owner`` is loaded."""
        return self.owner.name if self.owner else None
