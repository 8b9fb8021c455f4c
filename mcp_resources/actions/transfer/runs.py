"""The options, the state and the report of one import."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from django.contrib.auth.models import Group
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mcp_resources.actions import owners, teams
from mcp_resources.actions.transfer.faults import Faults, Place
from mcp_resources.core.access import Access
from mcp_resources.db.batching import batches
from mcp_resources.models.ownership import OwnerMixin
from mcp_resources.schemas.access import AccessSpec

Kind = Literal["resource", "template", "collection", "connection", "datasource", "group"]
Step = Literal[
    "created",
    "updated",
    "restored",
    "reassigned",
    "tagged",
    "restricted",
    "timed",
    "published",
    "scheduled",
    "retired",
]

IMPORTED = "import"
"""The detail of the history lines that a folder import writes, as every import of 0.1.0 did."""

FROM_FILE = "import of a catalogue file"
"""The same for a catalogue file, whose entries no folder import prunes."""

PRUNED = "import, as its file is gone"
"""The detail of a retirement that ends if the file comes back."""

HELD = "import, waiting for its access to be checked"
"""The detail for a new file that stays a draft, because it might bypass a restriction."""

LABELS = {
    "created": gettext_lazy("created"),
    "updated": gettext_lazy("updated"),
    "restored": gettext_lazy("file restored"),
    "reassigned": gettext_lazy("owner changed"),
    "tagged": gettext_lazy("tags changed"),
    "restricted": gettext_lazy("access changed"),
    "timed": gettext_lazy("times changed"),
    "published": gettext_lazy("published"),
    "scheduled": gettext_lazy("scheduled"),
    "retired": gettext_lazy("retired"),
}


class Change(NamedTuple):
    """The steps that an import takes for one object. ``name`` is its address, slug or name."""

    kind: Kind
    name: str
    steps: tuple[Step, ...]

    @property
    def summary(self) -> str:
        """The steps in words."""
        return ", ".join(str(LABELS[step]) for step in self.steps)


@dataclass
class Report:
    """The outcome of an import. ``notes`` are what the operator has to know or do next."""

    dry_run: bool = False
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)

    def add(self, change: Change) -> None:
        """List a change, or count it as unchanged if it has no steps."""
        if change.steps:
            self.changes.append(change)
        else:
            self.unchanged += 1

    @property
    def summary(self) -> str:
        """The counts, in one line. Groups are not in the file, so they are not counted."""
        counts = Counter[str](
            step for change in self.changes if change.kind != "group" for step in change.steps
        )
        parts = [f"{counts[step]} {label}" for step, label in LABELS.items() if counts[step]]
        line = ", ".join([*parts, _("%d unchanged") % self.unchanged])
        return _("Dry run, nothing was written: %s.") % line if self.dry_run else f"{line}."


@dataclass(frozen=True)
class Run:
    """One import's options, report and faults. Only a folder import has a ``uri_prefix``."""

    user: Any
    report: Report
    publish: bool = False
    force: bool = False
    uri_prefix: str | None = None
    faults: Faults = field(default_factory=Faults)
    groups: dict[str, int] = field(default_factory=dict)
    """The primary keys of the existing groups that the file names."""
    missing_groups: set[str] = field(default_factory=set)
    """The import creates these. They have no members, so they give nobody access."""

    def look_up_groups(self, rules: Iterable[AccessSpec | None]) -> None:
        """Find the groups of these rules, in few queries. ``changed_access`` relies on it."""
        names = {name for rule in rules if rule for name in rule.groups} - self.groups.keys()
        for batch in batches(names):
            self.groups.update(Group.objects.filter(name__in=batch).values_list("name", "pk"))
        self.missing_groups.update(names - self.groups.keys())

    def status(self, given: str | None, present: str) -> str | None:
        """The status that the file or ``publish`` asks for. The option skips retired objects."""
        return given or ("published" if self.publish and present != "retired" else None)

    def changed_access(self, place: Place, spec: AccessSpec | None, old: Access) -> Access | None:
        """The file's rule, if it differs from the stored one. Widening needs a forced import."""
        if spec is None or (rule := Access.by_name(spec, self.groups)) == old:
            return None
        if rule.widens(old):
            self.needs_force(place, "access", _("This would let more callers see it."))
        return rule

    def owner(self, given: str | None, row: OwnerMixin) -> str:
        """The name of the group that owns an object after the import, or nothing for none."""
        if given is None:
            return (row.owner_name or "") if row.pk else self._default_owner
        if given and given not in self._owner_choices:
            if not teams.manages_all(self.user):
                raise owners.not_a_member(given)
            self.missing_groups.add(given)
        return given

    def changes_owner(self, place: Place, owner: str, row: OwnerMixin) -> bool:
        """Whether a stored object gets another owner. Taking it from one needs a forced import."""
        if row.pk is None or owner == (row.owner_name or ""):
            return False
        if row.owner_id:
            self.needs_force(place, "owner", _("This would take it from its owner."))
        return True

    @cached_property
    def _default_owner(self) -> str:
        # Settled before any write, since an owner that the file sets must not change it.
        group = owners.default(self.user)
        return group.name if group else ""

    @cached_property
    def _owner_choices(self) -> set[str]:
        return set(owners.choices(self.user).values_list("name", flat=True))

    def needs_force(self, place: Place, field: str, message: str) -> None:
        """Note a fault, unless the import is forced."""
        if not self.force:
            advice = _("Force the import (--force) to allow that.")
            self.faults.add(place, field, f"{message} {advice}")
