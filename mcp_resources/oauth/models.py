"""Clients, what users have granted them, and the scopes that a group may grant."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

MAX_URL_LENGTH = 1000


class Client(models.Model):
    """A host that registered itself, or whose metadata document was fetched."""

    client_id = models.CharField(max_length=MAX_URL_LENGTH, unique=True)
    name = models.CharField(_("name"), max_length=100, blank=True)
    redirect_uris = models.JSONField()
    # Empty for a public client.
    secret_digest = models.CharField(max_length=64, blank=True)
    # Where it came from, so that a flood pushes out its own registrations first.
    address = models.CharField(max_length=64, db_index=True)
    # When to fetch its metadata document again, if it has one.
    stale_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("client")
        default_permissions = ()

    def __str__(self) -> str:
        return self.name or self.client_id

    @property
    def publisher(self) -> str | None:
        """The host that serves its metadata document. Unlike its name, that is proven."""
        return urlsplit(self.client_id).hostname


class Grant(models.Model):
    """A user's consent that a client acts as them at one endpoint. Deleting it revokes it."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="mcp_grants", verbose_name=_("user")
    )
    client = models.ForeignKey(
        Client, models.PROTECT, related_name="grants", verbose_name=_("client")
    )
    resource = models.TextField(_("endpoint"))
    # The slug in ``resource``, or empty for the whole catalogue.
    collection = models.TextField(blank=True)
    scopes = models.JSONField(_("scopes"), default=list)
    redirect_uri = models.TextField(_("answer sent to"))
    code_challenge = models.CharField(max_length=43)
    created_at = models.DateTimeField(_("granted"), default=timezone.now)
    expires_at = models.DateTimeField(_("lapses if unused"), db_index=True)

    class Meta:
        verbose_name = _("grant")
        verbose_name_plural = _("grants")
        default_permissions = ("view", "delete")

    def __str__(self) -> str:
        return f"{self.client} ({self.user})"


class RevokedGrant(models.Model):
    """The record of a grant that was ended. It holds names, so it outlives users and clients."""

    class Cause(models.TextChoices):
        USER = "user", _("A user")
        CLIENT = "client", _("The client itself")
        REUSE = "reuse", _("The server, because a code or token was used twice")

    username = models.CharField(_("user"), max_length=255)
    client = models.CharField(_("client"), max_length=100, blank=True)
    client_id = models.CharField(_("client id"), max_length=MAX_URL_LENGTH)
    resource = models.TextField(_("endpoint"))
    created_at = models.DateTimeField(_("granted"))
    revoked_at = models.DateTimeField(_("revoked"), default=timezone.now, db_index=True)
    cause = models.CharField(max_length=8, choices=Cause)
    revoked_by = models.CharField(max_length=255, blank=True)

    class Meta:
        verbose_name = _("revoked grant")
        verbose_name_plural = _("revoked grants")
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.client or self.client_id} ({self.username})"


class Secret(models.Model):
    """The digest of a grant's authorization code, access token or refresh token."""

    class Kind(models.TextChoices):
        CODE = "code"
        ACCESS = "access"
        REFRESH = "refresh"

    digest = models.CharField(max_length=64, primary_key=True)
    grant = models.ForeignKey(Grant, models.CASCADE, related_name="secrets")
    kind = models.CharField(max_length=8, choices=Kind)
    scopes = models.JSONField(default=list)
    expires_at = models.DateTimeField(db_index=True)
    # A spent code or refresh token is kept, so that a second use gives a theft away.
    spent_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest


class GroupScopes(models.Model):
    """The scopes that a group's members may grant to a client."""

    group = models.OneToOneField(
        "auth.Group", models.CASCADE, related_name="mcp_scopes", verbose_name=_("group")
    )
    scopes = models.JSONField(_("scopes"), default=list)

    class Meta:
        verbose_name = _("group scopes")
        verbose_name_plural = _("group scopes")

    def __str__(self) -> str:
        return str(self.group)
