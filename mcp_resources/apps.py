"""Start-up: connect signals and import each app's ``mcp_handlers``."""

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _


class McpResourcesConfig(AppConfig):
    name = "mcp_resources"
    verbose_name = _("MCP catalogue")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from mcp_resources.auth import revocation
        from mcp_resources.catalogue import row_changes

        revocation.connect_signals()
        row_changes.connect_signals()
        autodiscover_modules("mcp_handlers")
