"""What an operator needs for each change."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

VIEW = "mcp_resources.view_entry"
ADD = "mcp_resources.add_entry"
CHANGE = "mcp_resources.change_entry"
DELETE = "mcp_resources.delete_entry"
PUBLISH = "mcp_resources.publish_entry"
RETIRE = "mcp_resources.retire_entry"


def has(user: Any, permission: str) -> bool:
    """As in Django's admin, whoever may change a thing may view it. None is a command."""
    implying = permission.replace(".view_", ".change_")
    return user is None or any(map(user.has_perm, dict.fromkeys((permission, implying))))


def require(user: Any, *permissions: str, why: str = "") -> None:
    """Raise ``PermissionDenied`` with the first permission that the user lacks."""
    for permission in permissions:
        if not has(user, permission):
            message = _("You need the permission %s.") % permission
            raise PermissionDenied(f"{why} {message}".strip())
