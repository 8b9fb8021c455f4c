"""The catalogue in Django's admin.

Django imports this package at start-up, so the modules that hold a ``ModelAdmin`` import actions
and handlers only when a page needs them.
"""

from django.contrib import admin

from mcp_resources.admin.audit.model_admin import AuditAdmin
from mcp_resources.admin.base import register_all
from mcp_resources.admin.collections import CollectionAdmin
from mcp_resources.admin.connections.model_admin import ConnectionAdmin
from mcp_resources.admin.datasources.model_admin import DataSourceAdmin
from mcp_resources.admin.entries.model_admin import EntryAdmin, ResourceAdmin
from mcp_resources.admin.tags import TagAdmin
from mcp_resources.admin.tokens import TokenAdmin
from mcp_resources.admin.usage_overview import OverviewAdmin
from mcp_resources.models import (
    Audit,
    Collection,
    Connection,
    DataSource,
    Resource,
    ResourceTemplate,
    Tag,
    Token,
    Usage,
)

ADMINS = {
    Usage: OverviewAdmin,
    Audit: AuditAdmin,
    Resource: ResourceAdmin,
    ResourceTemplate: EntryAdmin,
    Tag: TagAdmin,
    Collection: CollectionAdmin,
    Connection: ConnectionAdmin,
    Token: TokenAdmin,
    DataSource: DataSourceAdmin,
}


def register_on(site: admin.AdminSite) -> None:
    """Add the catalogue's pages to an admin site. Django's default site has them already."""
    register_all(site, ADMINS)


register_on(admin.site)
