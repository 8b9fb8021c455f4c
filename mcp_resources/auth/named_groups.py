"""Groups that code or settings name. A name keeps its group when an operator renames that."""

from collections.abc import Collection

from django.contrib.auth.models import Group

from mcp_resources.models import DeclaredGroup

DECORATORS = "decorators"
"""The source of the names in ``@resource``, ``@tool`` and ``@prompt``."""


def resolve(source: str, names: Collection[str], *, create: bool = False) -> dict[str, int]:
    """The primary key of each name's group: the first that was ever found under that name.

    A name with no group is left out, or with ``create`` gets an empty one.
    """
    declared = DeclaredGroup.objects.filter(source=source, name__in=names)
    ids = dict(declared.values_list("name", "group_id"))
    if unbound := set(names) - ids.keys():
        if create:
            for name in sorted(unbound):
                Group.objects.get_or_create(name=name)
        for group in Group.objects.filter(name__in=unbound):
            bound, _ = DeclaredGroup.objects.get_or_create(
                source=source, name=group.name, defaults={"group": group}
            )
            ids[bound.name] = bound.group_id
    return ids


def declare(source: str, names: Collection[str]) -> list[str]:
    """Bind all of a source's names and forget its others. Returns a line for each renamed group."""
    declared = DeclaredGroup.objects.filter(source=source)
    declared.exclude(name__in=names).delete()
    resolve(source, names)
    return [
        f'The group "{name}" in {source} is now called "{current}".'
        for name, current in declared.order_by("name").values_list("name", "group__name")
        if name != current
    ]
