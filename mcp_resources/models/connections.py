"""Connections."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from mcp_resources.models.ownership import OwnerMixin


class Connection(OwnerMixin):
    """A back end's address and credentials, which entries share by its name."""

    class Scheme(models.TextChoices):
        HTTPS = "https", "HTTPS"
        HTTP = "http", "HTTP"
        SFTP = "sftp", "SFTP"
        FTPS = "ftps", "FTPS"
        FTP = "ftp", "FTP"

    class Auth(models.TextChoices):
        NONE = "none", _("None")
        PASSWORD = "password", _("User name and password")
        KEY = "key", _("User name and private key")
        BEARER = "bearer", _("Bearer token")
        HEADER = "header", _("Secret in a header")

    name = models.SlugField(_("name"), max_length=64, unique=True)
    scheme = models.CharField(_("scheme"), max_length=8, choices=Scheme)
    host = models.CharField(_("host"), max_length=255)
    port = models.PositiveIntegerField(_("port"), null=True, blank=True)
    path = models.CharField(_("base path"), max_length=1024, blank=True)
    auth = models.CharField(_("credentials"), max_length=8, choices=Auth, default=Auth.NONE)
    username = models.CharField(_("user name"), max_length=255, blank=True)
    header = models.CharField(_("header"), max_length=255, blank=True)
    implicit_tls = models.BooleanField(_("implicit TLS"), default=False)
    ca_certificate = models.TextField(_("CA certificate"), blank=True)
    host_key = models.TextField(_("host key"), blank=True)
    # The secret and its passphrase, encrypted.
    sealed = models.TextField(blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("connection")
        verbose_name_plural = _("connections")
        permissions = [("use_connection", _("Can use connections in entries"))]

    def __str__(self) -> str:
        return self.name

    @property
    def url(self) -> str:
        """The scheme, host, port and base path, with no credentials and no closing slash."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port else ""
        return f"{self.scheme}://{host}{port}/{self.path.lstrip('/')}".rstrip("/")

    @property
    def lacks_secret(self) -> bool:
        """Whether it signs in but has no secret yet, as after an import."""
        return self.auth != self.Auth.NONE and not self.sealed
