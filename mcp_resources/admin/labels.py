"""The badges and list columns that several models' admins share."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Any

from django.contrib import admin
from django.utils import formats, timezone
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from mcp_resources.handlers import registry
from mcp_resources.models import Collection, Entry
from mcp_resources.models.access_control import AccessControlMixin, Visibility
from mcp_resources.models.ownership import OwnerMixin


def badges(*labels: tuple[str, Any]) -> SafeString:
    """A badge for each pair of a CSS class and a text."""
    return format_html_join(" ", '<span class="mcp-badge {}">{}</span>', labels)


@admin.display(description=_("status"), ordering="status")
def state(entry: Entry) -> SafeString:
    """An entry's status, and whatever about it needs an operator."""
    labels: list[tuple[str, Any]] = [(entry.status, entry.get_status_display())]
    if entry.has_unpublished_changes:
        labels.append(("changed", _("Unpublished changes")))
    if entry.is_submitted:
        labels.append(("changed", _("Waits for review")))
    if entry.is_scheduled:
        labels.append(("scheduled", _("Scheduled")))
    if entry.has_expired:
        labels.append(("gone", _("Expired")))
    if registry.serving(entry.type, entry.address) is None:
        known = registry.find(entry.type) is not None
        labels.append(("gone", _("Function is gone") if known else _("Type is gone")))
    return badges(*labels)


def moment(when: datetime | None) -> str:
    """A time in the operator's time zone, which it names."""
    assert when is not None
    local = when.astimezone(zone := timezone.get_current_timezone())
    return f"{formats.date_format(local, 'DATETIME_FORMAT')} ({zone})"


def times(entry: Entry) -> str:
    """When an entry goes live and expires, in sentences."""
    sentences = []
    if entry.is_scheduled:
        sentences.append(_("A version goes live on %s.") % moment(entry.publish_at))
    elif entry.is_embargoed:
        sentences.append(_("What is published waits until %s.") % moment(entry.publish_at))
    if entry.expires_at:
        ending = (
            _("Clients have not seen it since %s.") if entry.has_expired else _("It expires on %s.")
        )
        sentences.append(ending % moment(entry.expires_at))
    return " ".join(sentences)


@admin.display(description=_("tags"))
def tags(obj: Collection | Entry) -> SafeString:
    """An object's tags, side by side."""
    names = ((tag.name,) for tag in obj.tags.all())
    return format_html_join(" ", '<span class="mcp-tag">{}</span>', names)


@admin.display(description=_("scopes"))
def scopes(obj: Any) -> str:
    """The scopes of a token, a grant or a group."""
    return ", ".join(obj.scopes) or "-"


@admin.display(description=_("access"))
def access(obj: AccessControlMixin) -> str:
    """An access rule in a few words. It makes a query unless ``groups`` is prefetched."""
    if obj.visibility == Visibility.GROUPS:
        who = ", ".join(sorted(group.name for group in obj.groups.all())) or _("Nobody")
    else:
        who = _("Public") if obj.visibility == Visibility.PUBLIC else _("Authenticated")
    return " + ".join((str(who), *obj.scopes))


@admin.display(description=_("owner"))
def owner(obj: OwnerMixin) -> str | None:
    """The group that owns an object."""
    return obj.owner_name


def type_label(type: str) -> str:
    """What operators call a type."""
    handler = registry.find(type)
    return str(handler.label) if handler else type


def at_most(limit: int, lines: Iterable[str]) -> list[str]:
    """The first lines, and then one that counts the rest."""
    rest = iter(lines)
    shown = list(islice(rest, limit))
    more = sum(1 for _line in rest)
    return [*shown, _("And %d more.") % more] if more else shown
