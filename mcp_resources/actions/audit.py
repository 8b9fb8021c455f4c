"""Questions to the audit trail, which the admin and the REST API both ask here."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, Max, Q, QuerySet, Sum, When
from django.db.models.functions import Lower
from django.utils import timezone

from mcp_resources.actions import permissions
from mcp_resources.core import conf
from mcp_resources.models import Audit, DataSource, Entry, Tombstone

REPORTED_SEARCHES = 20_000
"""The report counts this many rows at most, so that its time does not grow with the trail."""


def trail(
    operator: Any,
    *,
    user: str | None = None,
    uri: str | None = None,
    entry: int | None = None,
    client: str | None = None,
    credential: str | None = None,
    action: str | None = None,
    outcome: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Audit]:
    """The rows that the operator may see and that match every filter given, newest first."""
    permissions.require(operator, "view", Audit)
    # Pruning runs only while a server does.
    oldest = timezone.now() - timedelta(days=conf.current().AUDIT_DAYS)
    filters = {
        "username": user,
        "uri_key": uri and Audit.key_of(uri),
        "entry_id": entry,
        "client": client,
        "credential": credential,
        "action": action,
        "outcome": outcome,
        "at__gte": max(since or oldest, oldest),
        "at__lt": until,
    }
    rows = Audit.objects.filter(**{name: value for name, value in filters.items() if value})
    # SQLite uses a partial index only if the query repeats its condition.
    if outcome and outcome != Audit.Outcome.OK:
        rows = rows.exclude(outcome=Audit.Outcome.OK)
    if action and action != Audit.Action.READ:
        rows = rows.exclude(action=Audit.Action.READ)
    return permissions.accessible(operator, rows).order_by("-at", "-pk")


def after(rows: QuerySet[Audit], last: Audit) -> QuerySet[Audit]:
    """The rows of a ``trail`` that follow this one."""
    return rows.filter(Q(at__lt=last.at) | Q(pk__lt=last.pk), at__lte=last.at)


def unanswered_searches(operator: Any) -> QuerySet[Audit, Any]:
    """Each query that found nothing or led to no read, most frequent first. It names no user."""
    searches = trail(operator, action=Audit.Action.SEARCH)
    for cutoff in searches.values_list("at", flat=True)[REPORTED_SEARCHES : REPORTED_SEARCHES + 1]:
        searches = trail(operator, action=Audit.Action.SEARCH, since=cutoff)
    empty, unread = Q(outcome=Audit.Outcome.NOT_FOUND), ~Q(unread_results="")
    counts = {
        name: Sum(Case(When(condition, then="count")), default=0)
        for name, condition in (("found_nothing", empty), ("not_fetched", unread))
    }
    rows = searches.filter(empty | unread).values(words=Lower("query"))
    return rows.annotate(**counts, total=Sum("count"), last=Max("at")).order_by("-total", "-last")


def remember_owners(deleted: Iterable[Entry | DataSource]) -> None:
    """Note who owns what is about to be deleted, so that its reads stay that team's."""
    Tombstone.objects.bulk_create(
        Tombstone(entry_id=each.pk, owner_id=each.owner_id)
        if isinstance(each, Entry)
        else Tombstone(source_id=each.pk, owner_id=each.owner_id or _followed_owner(each))
        for each in deleted
    )


def _followed_owner(source: DataSource) -> int | None:
    return source.follows.owner_id if source.follows else None
