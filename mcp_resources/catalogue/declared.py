"""Who sees the tools and prompts that a site's code declares."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from mcp_resources.auth import named_groups
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import threads
from mcp_resources.core.access import Access
from mcp_resources.handlers.decorators.declarations import Declaration

D = TypeVar("D", bound=Declaration)


async def group_ids(declarations: Collection[Declaration]) -> Mapping[str, int]:
    """The primary key of each group that these declarations name."""
    names = {name for declaration in declarations for name in declaration.rule.groups}
    if not names:
        return {}
    return await threads.query(named_groups.resolve, named_groups.DECORATORS, names)


def in_view(view: View, declarations: Collection[D], ids: Mapping[str, int]) -> list[D]:
    """The declarations that a caller may see. A collection selects them by tag."""
    return [
        declaration
        for declaration in declarations
        if view.includes(Access.by_name(declaration.rule, ids), declaration.tags)
    ]
