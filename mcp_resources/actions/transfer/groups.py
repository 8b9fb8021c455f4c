"""The groups that a file's access rules name."""

from collections.abc import Iterable

from django.contrib.auth.models import Group

from mcp_resources.core.access import Access
from mcp_resources.db.batching import batches
from mcp_resources.schemas.access import AccessSpec


class Groups:
    """Those that exist, and the ``missing`` ones that the import creates empty."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self.missing: set[str] = set()

    def look_up(self, rules: Iterable[AccessSpec | None]) -> None:
        """Find the groups of these rules, in few queries."""
        names = {name for rule in rules if rule for name in rule.groups} - self._ids.keys()
        for batch in batches(names):
            self._ids.update(Group.objects.filter(name__in=batch).values_list("name", "pk"))
        self.missing |= names - self._ids.keys()

    def rule(self, spec: AccessSpec) -> Access:
        """A rule that was looked up, to compare with a stored one."""
        ids = frozenset(self._ids.get(name, -1) for name in spec.groups)
        return Access(spec.visibility, ids, frozenset(spec.scopes))

    def create_missing(self) -> None:
        """A group with no members and no permissions gives nobody anything."""
        for name in sorted(self.missing):
            Group.objects.get_or_create(name=name)
