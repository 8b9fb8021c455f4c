"""Tokens and tickets. Only their digests are stored."""

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from mcp_resources.models.server_state import InternalModel


class Token(models.Model):
    """A bearer token that acts as its owner, within its scopes."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="mcp_tokens", verbose_name=_("owner")
    )
    name = models.CharField(_("name"), max_length=255, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    # The first characters, so that people can tell their tokens apart.
    prefix = models.CharField(_("starts with"), max_length=12, editable=False)
    scopes = models.JSONField(_("scopes"), default=list, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)
    # A name, which outlives the account. It is empty for a command.
    revoked_by = models.CharField(_("revoked by"), max_length=255, blank=True, editable=False)

    class Meta:
        verbose_name = _("token")
        verbose_name_plural = _("tokens")
        permissions = [("connect", _("Can connect to MCP by signing in"))]

    def __str__(self) -> str:
        return self.name or f"{self.prefix}…"

    @property
    def is_valid(self) -> bool:
        """Whether it is neither revoked nor expired."""
        expired = self.expires_at is not None and self.expires_at <= timezone.now()
        return self.revoked_at is None and not expired

    @property
    def state(self) -> str:
        """``valid``, ``revoked``, ``expired``, or ``inactive`` while its owner is deactivated."""
        if not self.is_valid:
            return "revoked" if self.revoked_at else "expired"
        return "valid" if self.user.is_active else "inactive"


class Ticket(InternalModel):
    """A single-use substitute for a credential, for a websocket client that cannot send headers."""

    digest = models.CharField(max_length=64, primary_key=True)
    # The credential, encrypted under the ticket itself.
    sealed = models.TextField()
    expires_at = models.DateTimeField(db_index=True)
