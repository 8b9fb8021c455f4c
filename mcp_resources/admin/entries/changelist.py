"""The list of entries: what it loads, and its filters."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import permissions
from mcp_resources.admin import labels
from mcp_resources.handlers import registry
from mcp_resources.models import Entry, Tag, Version

Entries = QuerySet[Any]

MAX_PREFETCHED_KEYS = 5000


def brief(entries: Entries) -> Entries:
    """Entries with what a list shows of them, which is never their content."""
    return entries.only(
        *("kind", "address", "name", "title", "type", "status", "digest", "live"),
        *("visibility", "scopes", "edits", "updated_at", "owner"),
        *("expires_at", "is_scheduled", "submitted_digest"),
    ).prefetch_related(
        "tags", "groups", "owner", Prefetch("live", Version.objects.only("label", "digest"))
    )


def gone(*, live: bool = False) -> Q:
    """Selects the entries whose draft, or live version, has a type or function that is gone."""
    handlers, column = registry.handlers(), "live__type" if live else "type"
    # An index gives the types. Testing each entry's would load every live version.
    stored = (Version if live else Entry).objects.order_by().values_list("type", flat=True)
    missing = set(stored.distinct()).difference(handlers)
    varying = [type for type, handler in handlers.items() if handler.implements("for_entry")]
    rows = Entry.objects.filter(
        kind__in=Entry.Kind, status__in=Entry.Status, **{f"{column}__in": varying}
    )
    lost = [
        pk
        for pk, type, address in rows.values_list("pk", column, "address")
        if registry.serving(type, address) is None
    ]
    return Q(**{f"{column}__in": missing}) | Q(pk__in=lost)


class EntryPaginator(Paginator):  # type: ignore[type-arg]
    """Finds a page's keys in the index, and only then loads their rows."""

    def __init__(self, entries: Entries, *args: Any, is_narrowed: bool) -> None:
        keys = entries.values_list("pk", flat=True)
        # A search has to look at every entry. If it finds few, one pass gives count and page.
        found = list(keys[:MAX_PREFETCHED_KEYS]) if is_narrowed else None
        super().__init__(
            keys if found is None or len(found) == MAX_PREFETCHED_KEYS else found, *args
        )


class EntryList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        if not (self.query or self.has_active_filters):
            self.full_result_count = self.result_count
        is_unpaged = (self.show_all and self.can_show_all) or not self.multi_page
        keys = list(self.paginator.object_list if is_unpaged else self.result_list)
        rows = brief(Entry.objects.all()).in_bulk(keys)
        self.result_list = [rows[key] for key in keys if key in rows]


class _Filter(admin.SimpleListFilter):
    def queryset(self, request: HttpRequest, queryset: Entries) -> Entries:
        if (value := self.value()) is None:
            return queryset
        return queryset.filter(self.condition(value))

    def condition(self, value: str) -> Q:
        return Q((str(self.parameter_name), value))

    def has_output(self) -> bool:
        # Django skips a filter with no choices, and would then show everything.
        return super().has_output() or self.value() is not None


class StatusFilter(_Filter):
    title = _("status")
    parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, Any]]:
        more = [
            ("changed", _("Unpublished changes")),
            ("scheduled", _("Scheduled")),
            ("expired", _("Expired")),
            ("gone", _("Type or function is gone")),
        ]
        return [*Entry.Status.choices, *more]

    def condition(self, value: str) -> Q:
        if value == "changed":
            return Entry.with_unpublished_changes()
        if value == "scheduled":
            return Q(pk__in=Entry.objects.filter(is_scheduled=True))
        if value == "expired":
            return Q(pk__in=Entry.objects.filter(expires_at__lte=timezone.now()))
        return gone() if value == "gone" else super().condition(value)


class TypeFilter(_Filter):
    title = _("type")
    parameter_name = "type"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, Any]]:
        types = (
            model_admin.get_queryset(request).order_by().values_list("type", flat=True).distinct()
        )
        return [(type, labels.type_label(type)) for type in sorted(types)]


class TagFilter(_Filter):
    title = _("tag")
    parameter_name = "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, Any]]:
        return permissions.accessible(request.user, Tag.objects.values_list("name", "name"))

    def condition(self, value: str) -> Q:
        return Q(tags__name=value)


def check_unchanged_since_listed(request: HttpRequest, entries: Iterable[Entry]) -> None:
    """Refuse a list's action on entries that changed after the operator opened that list."""
    if listed_at := forms.FloatField(required=False).clean(request.POST.get("listed_at")):
        message = _("%s was changed after you opened the list. Look at it, and try again.")
        if changed := [each for each in entries if each.updated_at.timestamp() > listed_at]:
            raise ValidationError([message % each.address for each in changed])
