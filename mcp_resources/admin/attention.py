"""What needs an operator's attention, for the admin's front page."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import reviews, times
from mcp_resources.admin import labels, usage_overview
from mcp_resources.admin.entries.changelist import gone
from mcp_resources.models import DataSource, Entry, SyncState, Usage

MAX_LINES = 5


class Line(NamedTuple):
    """One thing, the page on which to deal with it, and what is the matter."""

    name: str
    url: str
    note: str = ""


class Concern(NamedTuple):
    """The first things of one kind that need attention, and a page that has more."""

    id: str
    title: str
    lines: list[Line]
    more_url: str


class Attention:
    """The concerns of one operator, on one admin site."""

    def __init__(self, user: Any, site_name: str) -> None:
        self.user, self.site_name = user, site_name

    def concerns(self) -> list[Concern]:
        """Each kind that has something which the operator may see."""
        kinds = (
            ("reviews", _("Waiting for your review"), self._reviews, Entry, "resource_reviews"),
            ("failing", _("Failing entries"), self._failing, Entry, "usage_changelist"),
            (
                "repositories",
                _("Failed syncs of repositories"),
                self._repositories,
                Entry,
                "resourcetemplate_changelist",
            ),
            (
                "sources",
                _("Failed syncs of data sources"),
                self._sources,
                DataSource,
                "datasource_changelist",
            ),
            ("expiries", _("Expiring soon"), self._expiries, Entry, "resource_changelist"),
        )
        return [
            Concern(id, title, lines[:MAX_LINES], self._url(more) if lines[MAX_LINES:] else "")
            for id, title, find, model, more in kinds
            if permissions.allows(self.user, "view", model) and (lines := list(find(MAX_LINES + 1)))
        ]

    def _reviews(self, limit: int) -> Iterator[Line]:
        for entry in reviews.waiting_for(self.user)[:limit]:
            yield self._line(entry, page="review")

    def _failing(self, limit: int) -> Iterator[Line]:
        today = Usage.objects.filter(hour__gte=timezone.now() - usage_overview.DAY)
        failing = usage_overview.failing_entries(permissions.accessible(self.user, today))
        for row in usage_overview.with_entries(failing[:limit]):
            yield self._line(row["entry"], row["message"])
        live = Entry.objects.filter(kind__in=Entry.Kind, status=Entry.Status.PUBLISHED)
        lost = permissions.accessible(self.user, live).filter(gone(live=True))
        for entry in lost.only("kind", "address")[:limit]:
            yield self._line(entry, _("Its type or function is gone."))

    def _repositories(self, limit: int) -> Iterator[Line]:
        # With a join, SQLite would start from every published entry.
        published = Entry.objects.filter(pk=OuterRef("entry"), status=Entry.Status.PUBLISHED)
        failed = SyncState.objects.exclude(failure="").filter(Exists(published))
        states = permissions.accessible(self.user, failed).order_by("-looked_at")
        for row in usage_overview.with_entries(states.values("entry", "failure")[:limit]):
            yield self._line(row["entry"], row["failure"])

    def _sources(self, limit: int) -> Iterator[Line]:
        failed = DataSource.objects.exclude(sync_error="").exclude(status=DataSource.Status.RETIRED)
        for source in permissions.accessible(self.user, failed)[:limit]:
            yield Line(source.slug, self._url("datasource_change", source.pk), source.sync_error)

    def _expiries(self, limit: int) -> Iterator[Line]:
        for entry in times.coming_expiries(self.user)[:limit]:
            assert entry.expires_at is not None
            yield self._line(entry, labels.moment(entry.expires_at))

    def _line(self, entry: Entry, note: str = "", page: str = "change") -> Line:
        model = "resourcetemplate" if entry.kind == Entry.Kind.TEMPLATE else "resource"
        return Line(entry.address, self._url(f"{model}_{page}", entry.pk), note)

    def _url(self, name: str, *args: int) -> str:
        return reverse(f"admin:mcp_resources_{name}", args=args, current_app=self.site_name)
