"""An entry's versions and events: compare, roll back, and keep available."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions.entries import publishing
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.entries import diffs
from mcp_resources.admin.forms.base import ActionForm
from mcp_resources.admin.forms.fields import ExactText
from mcp_resources.models import Entry, Version

DRAFT = "draft"
PER_PAGE = 50


def choice_of(version: Version | None) -> str:
    """How a form names a version, or the draft."""
    return str(version.number) if version else DRAFT


def default_choice(entry: Entry) -> str:
    """The draft if it holds anything new, and else the live version."""
    return DRAFT if entry.has_unpublished_changes else choice_of(entry.live)


def version_field(entry: Entry, label: Any) -> forms.Field:
    """A choice of an entry's versions. It cleans to a ``Version``, or to None for the draft."""
    choices: list[tuple[str, Any]] = [(DRAFT, _("Draft"))]
    for pk, number, name in entry.versions.order_by("-number").values_list("pk", "number", "label"):
        live = pk == entry.live_id and entry.status == Entry.Status.PUBLISHED
        choices.append((str(number), _("%s (live)") % name if live else name))
    return forms.TypedChoiceField(
        label=label,
        choices=choices,
        coerce=lambda number: None if number == DRAFT else entry.versions.get(number=number),
    )


class CompareForm(forms.Form):
    def __init__(self, request: HttpRequest, entry: Entry) -> None:
        old, new = choice_of(entry.live), default_choice(entry)
        if entry.live and new != DRAFT:
            old = str(max(entry.live.number - 1, 1))
        super().__init__({"old": old, "new": new, **request.GET.dict()})
        self.fields.update(old=version_field(entry, _("From")), new=version_field(entry, _("To")))


class RollBackForm(ActionForm):
    """``instance`` is the version to go back to."""

    edits = forms.IntegerField(widget=forms.HiddenInput)
    version = ExactText(
        label=_("Label of the new version"), help_text=_("If empty, versions are counted.")
    )

    def prepare(self) -> None:
        self.initial["edits"] = self.instance.entry.edits

    def save(self) -> Version:
        entry = self.instance.entry
        if self.cleaned_data["edits"] != entry.edits:
            self.data = {**self.data.dict(), "edits": entry.edits}  # type: ignore[attr-defined]
            raise ValidationError(_("Someone else changed this entry. Check the changes again."))
        label = self.cleaned_data["version"]
        return publishing.roll_back(entry, self.instance, label=label, user=self.user)


def page(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """The versions and the events, newest first."""
    if request.method == "POST":
        available = "keep" in request.POST
        with model_admin.reporting(request):
            field = version_field(entry, "")
            if version := field.clean(request.POST.get("keep" if available else "withdraw")):
                publishing.keep_available(entry, version, available, user=request.user)
                message = (
                    _("Clients can pin version %s.") if available else _("Withdrew version %s.")
                )
                model_admin.message_user(request, message % version, messages.SUCCESS)
        return HttpResponseRedirect(request.get_full_path())
    versions = entry.versions.only("entry", "number", "label", "available", "published_at")
    return model_admin.render(
        request,
        "history.html",
        title=_("History"),
        original=entry,
        form=CompareForm(request, entry),
        can_publish=model_admin.has_publish_permission(request, entry),
        can_retire=model_admin.has_retire_permission(request, entry),
        versions=versions.order_by("-number"),
        events=Paginator(entry.events.order_by("-pk"), PER_PAGE).get_page(request.GET.get("page")),
    )


def diff(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """What differs between any two versions, or a version and the draft."""
    form = CompareForm(request, entry)
    differences = diffs.between(entry, **form.cleaned_data) if form.is_valid() else None
    return model_admin.render(
        request, "diff.html", title=_("Compare"), original=entry, form=form, differences=differences
    )


def roll_back(
    model_admin: ActionAdmin, request: HttpRequest, entry: Entry, number: int
) -> HttpResponse:
    """Show what going back to a version would change, and then do it."""
    version = get_object_or_404(entry.versions, number=number)
    differences = diffs.between(entry, entry.live, version)
    # The old label does not come back: the form asks for a new one.
    differences.pop("version", None)
    form = RollBackForm(request.POST or None, instance=version, user=request.user)
    if published := form.submit():
        message = _("Version %(new)s is live, with the content of %(old)s.")
        labels = {"new": published, "old": version}
        model_admin.message_user(request, message % labels, messages.SUCCESS)
        return HttpResponseRedirect(model_admin.url("history", entry.pk))
    return model_admin.render(
        request,
        "roll_back.html",
        title=_("Roll back to version %s") % version,
        original=entry,
        form=form,
        differences=differences,
    )
