"""What an import changed, or would change."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

Kind = Literal["resource", "template", "collection", "connection", "datasource", "group"]
Step = Literal["created", "updated", "restored", "tagged", "restricted", "published", "retired"]

LABELS = {
    "created": gettext_lazy("created"),
    "updated": gettext_lazy("updated"),
    "restored": gettext_lazy("file restored"),
    "tagged": gettext_lazy("tags changed"),
    "restricted": gettext_lazy("access changed"),
    "published": gettext_lazy("published"),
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
