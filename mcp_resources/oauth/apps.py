"""Start-up: have the endpoint accept OAuth's tokens."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class OAuthConfig(AppConfig):
    name = "mcp_resources.oauth"
    label = "mcp_oauth"
    verbose_name = _("MCP OAuth")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from mcp_resources.auth import credentials
        from mcp_resources.db import pruning
        from mcp_resources.oauth import checks, grants  # noqa: F401

        grants.connect_signals()
        for name in ("Grant", "Secret"):
            pruning.register(pruning.Retention(self.get_model(name), "expires_at"))
        revoked = self.get_model("RevokedGrant")
        pruning.register(pruning.Retention(revoked, "revoked_at", lambda: pruning.ENDED_TOKEN_DAYS))
        if (
            path := f"{self.name}.authentication.AccessToken"
        ) not in credentials.authentication_classes:
            credentials.authentication_classes.append(path)
