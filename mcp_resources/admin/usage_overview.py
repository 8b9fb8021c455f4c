"""How the catalogue is used: reads and errors over time, and the entries that stand out."""

from bisect import bisect_right
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, Max, OuterRef, QuerySet, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import permissions
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.entries.changelist import gone
from mcp_resources.models import Entry, Usage

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
TOP = 10
MAX_FAILING = 50


class Period(NamedTuple):
    label: Any
    step: timedelta
    steps: int
    format: str
    label_every: int


PERIODS = {
    "day": Period(_("24 hours"), HOUR, 24, "H:i", 4),
    "week": Period(_("7 days"), DAY, 7, "j M", 1),
    "month": Period(_("30 days"), DAY, 30, "j M", 5),
}


class OverviewAdmin(ActionAdmin):
    """One page, for whoever may view entries."""

    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if str(url.name).endswith("_changelist")]

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {"view": permissions.allows(request.user, "view", Entry)}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        permissions.require(request.user, "view", Entry)
        period = PERIODS.get(request.GET.get("period", ""), PERIODS["day"])
        starts = _starts(period)
        usage = permissions.accessible(request.user, Usage.objects.filter(hour__gte=starts[0]))
        live = Entry.objects.filter(kind__in=Entry.Kind, status=Entry.Status.PUBLISHED)
        published = permissions.accessible(request.user, live)
        bars = _bars(usage, starts)
        totals = usage.values("entry").annotate(count=Sum("reads"))
        existing = totals.filter(Exists(Entry.objects.filter(pk=OuterRef("entry"))))
        failing = failing_entries(usage)
        lost = published.filter(gone(live=True)).only("kind", "address")
        (first_failing, more_failing), (first_lost, more_lost) = _first(failing), _first(lost)
        return self.render(
            request,
            "overview.html",
            title=_("Overview"),
            periods=PERIODS,
            period=period,
            bars=bars,
            peak=max(bar["reads"] for bar in bars),
            reads=sum(bar["reads"] for bar in bars),
            failed=sum(bar["errors"] for bar in bars),
            rankings=[
                (
                    "most-read",
                    _("Most read"),
                    with_entries(existing.order_by("-count", "entry")[:TOP]),
                ),
                (
                    "least-read",
                    _("Least read"),
                    with_entries(_least_read(published, usage, totals)),
                ),
            ],
            failing=with_entries(first_failing),
            gone=first_lost,
            more=more_failing + more_lost,
        )


def _first(rows: Any) -> tuple[list[Any], int]:
    """The rows to show, and how many more there are. A short list needs no second query."""
    shown = list(rows[:MAX_FAILING])
    return shown, rows.count() - MAX_FAILING if len(shown) == MAX_FAILING else 0


def _starts(period: Period) -> list[datetime]:
    last = timezone.now().replace(minute=0, second=0, microsecond=0)
    if period.step == DAY:
        last = (timezone.localtime() if timezone.is_aware(last) else last).replace(
            hour=0, minute=0, second=0, microsecond=0
        )
    return [last - period.step * back for back in reversed(range(period.steps))]


def _bars(usage: QuerySet[Usage], starts: list[datetime]) -> list[dict[str, Any]]:
    bars: list[dict[str, Any]] = [{"start": start, "reads": 0, "errors": 0} for start in starts]
    for hour, reads, errors in usage.values_list("hour").annotate(Sum("reads"), Sum("errors")):
        bar = bars[bisect_right(starts, hour) - 1]
        bar["reads"] += reads
        bar["errors"] += errors
    return bars


def _least_read(
    published: QuerySet[Entry], usage: QuerySet[Usage], totals: Any
) -> list[dict[str, Any]]:
    unread = published.filter(~Exists(usage.filter(entry=OuterRef("pk"))))
    rows = [{"entry": pk, "count": 0} for pk in unread.values_list("pk", flat=True)[:TOP]]
    read = totals.filter(entry__in=published).order_by("count", "entry")
    return rows + list(read[: TOP - len(rows)])


def failing_entries(usage: QuerySet[Usage]) -> Any:
    """A row for each published entry with errors in these counts, the latest first."""
    errors = usage.filter(errors__gt=0)
    own = Usage.objects.filter(entry=OuterRef("entry"), errors__gt=0)
    last = own.order_by("-hour").values("last_error")[:1]
    rows = errors.filter(entry__status=Entry.Status.PUBLISHED).values("entry")
    return rows.annotate(count=Sum("errors"), last=Max("hour"), message=Subquery(last)).order_by(
        "-last", "-count"
    )


def with_entries(rows: Any) -> list[dict[str, Any]]:
    """The rows, each with its entry in place of the id."""
    entries = Entry.objects.only("kind", "address").in_bulk([row["entry"] for row in rows])
    return [row | {"entry": entries[row["entry"]]} for row in rows if row["entry"] in entries]
