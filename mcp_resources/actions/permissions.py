"""What an operator needs for each change."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from mcp_resources.core.access import Access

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


def require_for_live_access(user: Any, model: str, name: str, old: Access, new: Access) -> None:
    """Opening what is published is as good as publishing it, and closing it as retiring it."""
    if new.widens(old):
        why = _("This would let more callers see %s, which is published.") % name
        require(user, f"mcp_resources.publish_{model}", why=why)
    elif new.closes(old):
        why = _("This would let nobody see %s, which is published.") % name
        require(user, f"mcp_resources.retire_{model}", why=why)


def require_to_set_access(
    user: Any, model: str, rules: Iterable[tuple[bool, Access, Access]]
) -> None:
    """Check a change of access alone. Each of ``rules`` is (whether published, old, new).

    A publisher who cannot edit may still widen what is published. Otherwise an editor could
    narrow it, and neither of them could undo that.
    """
    only_widens = all(is_live and (new == old or new.widens(old)) for is_live, old, new in rules)
    if not (only_widens and has(user, f"mcp_resources.publish_{model}")):
        require(user, f"mcp_resources.change_{model}")
