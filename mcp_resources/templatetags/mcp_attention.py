"""The panel of what needs attention, for an admin site's front page."""

from typing import Any

from django import template

from mcp_resources.actions import permissions
from mcp_resources.models import DataSource, Entry

register = template.Library()


@register.inclusion_tag("admin/mcp_resources/attention.html", takes_context=True)
def mcp_attention(context: Any) -> dict[str, Any]:
    """What the user should look at, and links to the catalogue's tools."""
    # Django imports every tag library as it starts its template engine, and this is slow to load.
    from mcp_resources.admin.attention import Attention

    user = context.request.user
    sees_entries = permissions.allows(user, "view", Entry)
    return {
        "perms": context.get("perms"),
        "sees_entries": sees_entries,
        "is_operator": sees_entries or permissions.allows(user, "view", DataSource),
        "concerns": Attention(user, context.request.current_app).concerns(),
    }
