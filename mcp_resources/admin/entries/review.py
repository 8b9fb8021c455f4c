"""The page on which a draft is submitted, approved or rejected, and the list of those that wait."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import permissions
from mcp_resources.actions.bundles import held_changes
from mcp_resources.actions.entries import reviews, submissions
from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.entries import diffs
from mcp_resources.admin.forms.base import ActionForm
from mcp_resources.admin.forms.fields import ExactText
from mcp_resources.admin.forms.widgets import TextArea
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.models import Entry, Event

PER_PAGE = 50
MAX_STEPS = 20


class ReviewForm(ActionForm):
    """Takes the step whose button was pressed, if the entry is still as the page showed it."""

    edits = forms.IntegerField(widget=forms.HiddenInput)
    comment = ExactText(
        label=_("Comment"),
        widget=TextArea(3),
        help_text=_("It goes into the history and the e-mail."),
    )
    site_url = ""

    def prepare(self) -> None:
        self.initial["edits"] = self.instance.edits
        # After Back or a reload, the number has to belong to the changes that are shown.
        self.fields["edits"].widget.attrs["autocomplete"] = "off"

    def save(self) -> Any:
        entry = self.instance
        if self.cleaned_data["edits"] != entry.edits:
            self.data = {**self.data.dict(), "edits": entry.edits}  # type: ignore[attr-defined]
            raise ValidationError(_("Someone else changed this entry. Check the changes again."))
        step = {"user": self.user, "comment": self.cleaned_data["comment"]}
        step["site_url"] = self.site_url
        if "_approve" in self.data:
            reviews.approve(entry, **step)
            if entry.is_scheduled:
                return _("Approved. It goes live on %s.") % labels.moment(entry.publish_at)
            return _("Approved, and published as version %s.") % entry.live
        if "_reject" in self.data:
            reviews.reject(entry, **step)
            return _("Rejected. The draft is unchanged.")
        if not reviews.submit([entry], **step):
            raise ValidationError(_("There was nothing new to submit."))
        return _("Submitted for review.")


def page(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """What publishing would change, the comments so far, and the steps that are open."""
    form = ReviewForm(request.POST or None, instance=entry, user=request.user)
    form.site_url = request.build_absolute_uri("/")
    if message := form.submit():
        model_admin.message_user(request, message, messages.SUCCESS)
        return HttpResponseRedirect(request.path)
    if form.is_bound:
        # An action that fails may have changed the object in memory.
        entry = model_admin.find(request, entry.pk)
    is_open = bool(reviews.needs_decision([entry]))
    can_decide = entry.is_submitted and model_admin.has_publish_permission(request, entry)
    is_own = bool(submissions.own_drafts([entry], request.user))
    return model_admin.render(
        request,
        "review.html",
        title=_("Review"),
        original=entry,
        state=labels.state(entry),
        times=labels.times(entry),
        access=labels.access(entry),
        form=form,
        is_open=is_open,
        is_own=is_own,
        differences=diffs.to_publish(entry) if entry.is_pending else None,
        cautions=cautions(entry),
        steps=reviews.steps(entry)[:MAX_STEPS],
        can_submit=is_open
        and not entry.is_submitted
        and model_admin.has_change_permission(request, entry),
        can_approve=can_decide and not is_own,
        can_reject=can_decide,
    )


def cautions(entry: Entry) -> list[str]:
    """The files of a bundle's draft that may get round another entry's restriction."""
    if not (entry.live and entry.has_unpublished_changes):
        return []
    old, new = Files.within(entry.live.config), Files.within(entry.config)
    reasons = held_changes.reasons_to_wait(entry.address, old, new) if new.members else {}
    return labels.at_most(10, [f"{path}: {why}." for path, why in reasons.items()])


def waiting(model_admin: ActionAdmin, request: HttpRequest) -> HttpResponse:
    """The submissions that the user may approve, or with ``?all`` every one that they may see."""
    entries = reviews.waiting_for(request.user)
    if shows_all := "all" in request.GET:
        entries = permissions.accessible(request.user, reviews.submitted()).defer("config")
    last = Event.objects.filter(entry=OuterRef("pk"), action=Event.Action.SUBMITTED).order_by("-pk")
    rows = entries.annotate(
        submitted_username=Subquery(last.values("username")[:1]),
        submitted_at=Subquery(last.values("at")[:1]),
        comment=Subquery(last.values("detail")[:1]),
    )
    paginator = Paginator(rows.order_by("submitted_at", "pk"), PER_PAGE)
    return model_admin.render(
        request,
        "reviews.html",
        title=_("Reviews"),
        shows_all=shows_all,
        page=paginator.get_page(request.GET.get("page")),
    )
