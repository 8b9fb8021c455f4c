"""Who read what, and the report of searches that went unanswered."""

from datetime import datetime, time, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.forms.utils import from_current_timezone
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import audit, permissions
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.core import conf
from mcp_resources.models import Audit, Entry

PER_PAGE = 100
MAX_QUERIES = 200

_ANY = [("", _("Any"))]


def _day(label: Any) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


def _row_id() -> forms.IntegerField:
    return forms.IntegerField(
        required=False, min_value=1, max_value=2**63 - 1, widget=forms.HiddenInput
    )


class FilterForm(forms.Form):
    """The filters, with the names that they have in the REST API."""

    user = forms.CharField(label=_("User"), required=False)
    client = forms.CharField(label=_("Token or client name"), required=False)
    uri = forms.CharField(label=_("URI"), required=False)
    action = forms.ChoiceField(
        label=_("Action"), choices=_ANY + Audit.Action.choices, required=False
    )
    outcome = forms.ChoiceField(
        label=_("Outcome"), choices=_ANY + Audit.Outcome.choices, required=False
    )
    since = _day(_("From"))
    until = _day(_("To"))
    # Links set these.
    credential = forms.CharField(required=False, widget=forms.HiddenInput)
    entry = _row_id()

    def clean_since(self) -> datetime | None:
        return self._midnight("since", 0)

    def clean_until(self) -> datetime | None:
        return self._midnight("until", 1)

    def rows(self, operator: Any) -> QuerySet[Audit]:
        """What matches, or nothing while a filter is not valid."""
        if self.is_valid():
            return audit.trail(operator, **self.cleaned_data)
        return audit.trail(operator).none()

    def _midnight(self, name: str, days_later: int) -> datetime | None:
        if (day := self.cleaned_data[name]) is None:
            return None
        if not 1970 < day.year < 9999:
            raise forms.ValidationError(self.fields[name].error_messages["invalid"])
        return from_current_timezone(datetime.combine(day + timedelta(days_later), time()))


def trail(model_admin: ActionAdmin, request: HttpRequest) -> HttpResponse:
    """One page of the trail. ``?after=`` is the last row of the page before."""
    form = FilterForm(request.GET)
    rows = form.rows(request.user)
    after = request.GET.get("after", "")
    if after.isdecimal() and len(after) < 19:
        # If that row has been pruned, so have all that followed it.
        last = rows.filter(pk=int(after)).first()
        rows = audit.after(rows, last) if last else rows.none()
    page = list(rows[: PER_PAGE + 1])
    entries = permissions.accessible(request.user, Entry.objects.only("kind", "address"))
    entry_id = form.cleaned_data.get("entry") or 0
    may_view = entry_id and permissions.allows(request.user, "view", Entry)
    return model_admin.render(
        request,
        "audit.html",
        title=_("Audit trail"),
        form=form,
        rows=page[:PER_PAGE],
        last=page[PER_PAGE - 1].pk if len(page) > PER_PAGE else None,
        entry=entries.filter(pk=entry_id).first() if may_view else None,
        days=conf.current().AUDIT_DAYS,
        zone=timezone.get_current_timezone_name(),
    )


def searches(model_admin: ActionAdmin, request: HttpRequest) -> HttpResponse:
    """What callers looked for and did not get."""
    return model_admin.render(
        request,
        "audit_searches.html",
        title=_("Unanswered searches"),
        rows=list(audit.unanswered_searches(request.user)[:MAX_QUERIES]),
        most=MAX_QUERIES,
        counted=audit.REPORTED_SEARCHES,
    )
