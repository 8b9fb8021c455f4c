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


def require(user: Any, *permissions: str, why: str = "") -> None:
    """Raise ``PermissionDenied`` with the first permission that the user lacks."""
    for permission in permissions if user is not None else ():
        if not user.has_perm(permission):
            message = _("You need the permission %s.") % permission
            raise PermissionDenied(f"{why} {message}".strip())
