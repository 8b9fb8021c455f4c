"""The labels that narrow a search to what a caller probably sees, before the exact check."""

from collections.abc import Iterable
from itertools import product

from mcp_resources.catalogue.visibility import View
from mcp_resources.core.access import AUTHENTICATED, GROUPS, PUBLIC, Access

_WHOLE_CATALOGUE = ""


def of_entry(access: Access, tags: frozenset[str]) -> list[str]:
    """The labels of an entry with this rule and these tags."""
    who = access.groups if access.visibility == GROUPS else [access.visibility]
    return [*_keys(who, [access.scopes], [_WHOLE_CATALOGUE, *tags]), *map(of_tag, tags)]


def of_tag(tag: str) -> str:
    """The label of the entries that have a tag."""
    return f"tag {tag}"


def of_source(source_id: int, figures: bool) -> str:
    """The label of a data source's passages, or of its figures."""
    return f"{'figures' if figures else 'passages'} {source_id}"


def of_view(view: View) -> list[str]:
    """The labels of the entries in a view."""
    principal = view.principal
    who = [PUBLIC] if principal.user_id is None else [PUBLIC, AUTHENTICATED, *principal.groups]
    scopes: set[frozenset[str]] = {frozenset()}
    if principal.scopes:
        required = {access.scopes for access, _ in view.snapshot.audiences}
        scopes.update(each for each in required if each <= principal.scopes)
    return _keys(who, scopes, view.collection.tags if view.collection else [_WHOLE_CATALOGUE])


def _keys(
    who: Iterable[object], scopes: Iterable[frozenset[str]], tags: Iterable[str]
) -> list[str]:
    spelled = (" ".join(sorted(each)) for each in scopes)
    return ["\n".join(key) for key in product(map(str, who), spelled, tags)]
