"""The state of one import."""

from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from mcp_resources.actions.transfer.faults import Faults, Place
from mcp_resources.actions.transfer.groups import Groups
from mcp_resources.actions.transfer.reports import Report


@dataclass(frozen=True)
class Run:
    """Its options, and what it has found. Only a folder's import has a ``uri_prefix``."""

    user: Any
    report: Report
    publish: bool = False
    force: bool = False
    uri_prefix: str | None = None
    faults: Faults = field(default_factory=Faults)
    groups: Groups = field(default_factory=Groups)

    def status(self, given: str | None, present: str) -> str | None:
        """The status that the file or the ``publish`` option asks for. The option never revives."""
        return given or ("published" if self.publish and present != "retired" else None)

    def widens(self, place: Place) -> None:
        """Note that the file widens access, which only a forced import does."""
        self.needs_force(place, "access", _("This would let more callers see it."))

    def needs_force(self, place: Place, field: str, message: str) -> None:
        """Note a fault, unless the import is forced."""
        if not self.force:
            advice = _("Force the import (--force) to allow that.")
            self.faults.add(place, field, f"{message} {advice}")
