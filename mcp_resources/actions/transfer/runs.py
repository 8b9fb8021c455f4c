"""The options and the state of one import."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import Group
from django.utils.translation import gettext as _

from mcp_resources.actions.transfer.faults import Faults, Place
from mcp_resources.actions.transfer.reports import Report
from mcp_resources.core.access import Access
from mcp_resources.db.batching import batches
from mcp_resources.schemas.access import AccessSpec


class Groups:
    """The groups that a file's access rules name. The import creates the ``missing`` ones."""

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
        """A rule with its groups by primary key. Call ``look_up`` on it first."""
        return Access.by_name(spec, self._ids)

    def create_missing(self) -> None:
        """Create the missing groups. They have no members, so they give nobody access."""
        for name in sorted(self.missing):
            Group.objects.get_or_create(name=name)


@dataclass(frozen=True)
class Run:
    """One import's options, report and faults. Only a folder import has a ``uri_prefix``."""

    user: Any
    report: Report
    publish: bool = False
    force: bool = False
    uri_prefix: str | None = None
    faults: Faults = field(default_factory=Faults)
    groups: Groups = field(default_factory=Groups)

    def status(self, given: str | None, present: str) -> str | None:
        """The status that the file or ``publish`` asks for. The option skips retired objects."""
        return given or ("published" if self.publish and present != "retired" else None)

    def changed_access(self, place: Place, spec: AccessSpec | None, old: Access) -> Access | None:
        """The file's rule, if it differs from the stored one. Widening needs a forced import."""
        if spec is None or (rule := self.groups.rule(spec)) == old:
            return None
        if rule.widens(old):
            self.needs_force(place, "access", _("This would let more callers see it."))
        return rule

    def needs_force(self, place: Place, field: str, message: str) -> None:
        """Note a fault, unless the import is forced."""
        if not self.force:
            advice = _("Force the import (--force) to allow that.")
            self.faults.add(place, field, f"{message} {advice}")
