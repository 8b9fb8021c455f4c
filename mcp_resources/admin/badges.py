"""Short labels for the state, the tags and the access of what a list shows."""

from collections.abc import Iterable
from typing import Any

from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from mcp_resources.handlers import registry
from mcp_resources.models import Entry, Tag
from mcp_resources.models.access_control import AccessControlMixin, Visibility


def badges(*labels: tuple[str, Any]) -> SafeString:
    """A badge for each pair of a CSS class and a text."""
    return format_html_join(" ", '<span class="mcp-badge {}">{}</span>', labels)


def state(entry: Entry) -> SafeString:
    """An entry's status, and whatever about it needs an operator."""
    labels: list[tuple[str, Any]] = [(entry.status, entry.get_status_display())]
    if entry.has_unpublished_changes:
        labels.append(("changed", _("Unpublished changes")))
    if registry.serving(entry.type, entry.address) is None:
        known = registry.find(entry.type) is not None
        labels.append(("gone", _("Function is gone") if known else _("Type is gone")))
    return badges(*labels)


def tags(tags: Iterable[Tag]) -> SafeString:
    """Tags, side by side."""
    return format_html_join(" ", '<span class="mcp-tag">{}</span>', ((tag.name,) for tag in tags))


def access(guarded: AccessControlMixin) -> str:
    """An access rule in a few words. It makes a query unless ``groups`` is prefetched."""
    if guarded.visibility == Visibility.GROUPS:
        who = ", ".join(sorted(group.name for group in guarded.groups.all())) or _("Nobody")
    else:
        who = _("Public") if guarded.visibility == Visibility.PUBLIC else _("Authenticated")
    return " + ".join((who, *guarded.scopes))


def type_label(type: str) -> str:
    """What operators call a type."""
    handler = registry.find(type)
    return str(handler.label) if handler else type
