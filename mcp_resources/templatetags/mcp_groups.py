"""What deleting groups would do to the catalogue, for Django's own confirmation pages."""

from typing import Any

from django import template
from django.db.models import QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions, teams
from mcp_resources.core.access import GROUPS
from mcp_resources.models import Collection, DataSource, Entry

register = template.Library()

MAX_NAMES = 20
_NAME_COLUMNS: dict[Any, str] = {Entry: "address", Collection: "slug", DataSource: "slug"}


@register.simple_tag
def group_deletion(user: Any, groups: Any) -> dict[str, list[str]]:
    """Lines for what the groups own, what nobody else may read, and what others still may."""
    ids = [each.pk for each in (groups if isinstance(groups, QuerySet) else [groups])]
    lines: dict[str, list[str]] = {"owned": [], "hidden": [], "narrowed": []}
    for model in teams.OWNED:
        lines["owned"] += _names(user, model.objects.filter(owner__in=ids))
    for model in _NAME_COLUMNS:
        links, column = model.groups.through.objects, model._meta.model_name
        theirs = links.filter(group__in=ids).values(column)
        others = links.exclude(group__in=ids).values(column)
        rows = model.objects.filter(visibility=GROUPS, pk__in=theirs)
        lines["hidden"] += _names(user, rows.exclude(pk__in=others))
        lines["narrowed"] += _names(user, rows.filter(pk__in=others))
    return lines


def _names(user: Any, rows: QuerySet[Any]) -> list[str]:
    """Name the first rows that the user may view, and count the rest."""
    options, column = rows.model._meta, _NAME_COLUMNS.get(rows.model, "name")
    may_view = permissions.allows(user, "view", rows.model)
    shown = permissions.accessible(user, rows) if may_view else rows.none()
    names = shown.order_by(column).values_list(column, flat=True)[:MAX_NAMES]
    lines = [f"{capfirst(options.verbose_name)}: {name}" for name in names]
    if rest := rows.count() - len(lines):
        kind = capfirst(options.verbose_name_plural)
        lines.append(_("%(kind)s not named here: %(count)d") % {"kind": kind, "count": rest})
    return lines
