"""Collections."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from mcp_resources.models.access_control import AccessControlMixin
from mcp_resources.models.entries import Tag
from mcp_resources.models.ownership import OwnerMixin


class Collection(AccessControlMixin, OwnerMixin):
    """The entries with any of some tags, served at ``/mcp/<slug>``."""

    slug = models.SlugField(_("slug"), max_length=64, unique=True)
    title = models.CharField(_("title"), max_length=255, blank=True)
    instructions = models.TextField(_("instructions"), blank=True)
    tags = models.ManyToManyField(
        Tag, verbose_name=_("tags"), blank=True, related_name="collections"
    )

    class Meta:
        ordering = ["slug"]
        verbose_name = _("collection")
        verbose_name_plural = _("collections")

    def __str__(self) -> str:
        return self.title or self.slug
