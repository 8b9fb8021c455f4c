"""Which entries and data sources a user sees, and why the others are hidden. No handler runs."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import permissions
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.entries.changelist import brief
from mcp_resources.admin.forms.fields import ScopesField, UserField
from mcp_resources.auth.verification import principal_of
from mcp_resources.catalogue.loading import LiveEntry, load_collections, load_entries
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import conf
from mcp_resources.core.access import Access, Principal
from mcp_resources.models import Collection, DataSource, Entry
from mcp_resources.types.datasource.visibility import live_templates

PER_PAGE = 100


class AccessReportForm(forms.Form):
    user = UserField(label=_("User"), required=False)
    scopes = ScopesField(label=_("Token's scopes"))
    collection = forms.ChoiceField(label=_("Collection"), required=False)
    q = forms.CharField(label=_("Address contains"), required=False)
    show = forms.ChoiceField(
        label=_("Show"),
        required=False,
        choices=[("", _("All")), ("seen", _("Seen")), ("hidden", _("Hidden"))],
    )

    def __init__(self, data: Any, operator: Any) -> None:
        super().__init__(data)
        slugs = Collection.objects.values_list("slug", flat=True)
        known = set(permissions.accessible(operator, slugs))
        self.collections = {slug: x for slug, x in load_collections().items() if slug in known}
        self.fields["user"].widget.attrs["placeholder"] = _("anonymous")
        self.fields["collection"].choices = [("", _("None"))] + [(x, x) for x in self.collections]  # type: ignore[attr-defined]


class AccessExplainer:
    """Applies the server's own rule, and explains why it hides an entry."""

    def __init__(self, form: AccessReportForm) -> None:
        user, scopes, slug = (form.cleaned_data[name] for name in ("user", "scopes", "collection"))
        self.view = View(Snapshot(), principal_of(user, scopes), form.collections.get(slug))
        self.groups = dict(Group.objects.values_list("pk", "name"))
        self.refusal: Any = None
        if user is not None and not user.is_active:
            self.refusal = _("The account is not active.")
        elif user is None and not conf.current().ALLOW_ANONYMOUS:
            self.refusal = _("The site allows no anonymous callers.")

    def sees(self, live: LiveEntry | None) -> bool:
        """Whether the entry exists for this caller."""
        return not self.refusal and self.view.sees(live)

    def reason(self, entry: Entry, live: LiveEntry | None) -> Any:
        """Why the entry is hidden, or None if it is not."""
        principal, collection = self.view.principal, self.view.collection
        if self.sees(live):
            return None
        if live is None:
            return _("It is a draft.")
        if entry.status == Entry.Status.RETIRED:
            return _("It is retired.")
        if entry.has_expired:
            return _("It has expired.")
        if live.handler is None:
            return _("Its type or function is gone.")
        if cause := self.refusal or self._obstacle(live.access, principal):
            return cause
        if collection and (cause := self._obstacle(collection.access, principal)):
            return _("The collection is closed. %s") % cause
        return _("It has none of the collection's tags.")

    def source_reason(self, source: DataSource) -> Any:
        """Why a data source's documents are hidden, or None if they are not."""
        if source.status != DataSource.Status.PUBLISHED:
            return _("It is a draft.") if source.status == "draft" else _("It is retired.")
        if cause := self.refusal or self._obstacle(source.access, self.view.principal):
            return cause
        if (entry := source.follows) is not None:
            if entry.status != Entry.Status.PUBLISHED or entry.has_expired:
                return _("The entry that it follows is not published.")
            if cause := self._obstacle(entry.access, self.view.principal):
                return _("The entry that it follows is closed. %s") % cause
        if self._served_slugs.isdisjoint(("", source.slug)):
            return _("The caller sees no template that serves its documents.")
        return None

    @cached_property
    def _served_slugs(self) -> set[str]:
        """The sources that the caller's templates serve. An empty slug stands for them all."""
        templates = live_templates(lambda handler: handler.data_source_role == "documents")
        configs = dict(templates.values_list("pk", "live__config"))
        seen = filter(self.sees, load_entries(configs.keys()).values())
        return {configs[live.id].get("source") or "" for live in seen}

    def _obstacle(self, access: Access, principal: Principal) -> Any:
        match access.obstacle(principal):
            case "anonymous":
                return _("It needs credentials.")
            case "groups" if not access.groups:
                return _("It is for no group at all.")
            case "groups":
                names = sorted(self.groups.get(pk, "") for pk in access.groups)
                return _("It needs one of the groups: %s.") % ", ".join(names)
            case "scopes":
                missing = sorted(access.scopes - principal.scopes)
                return _("It needs a token with the scopes: %s.") % ", ".join(missing)
        return None


def page(model_admin: ActionAdmin, request: HttpRequest) -> HttpResponse:
    """A page of entries, each with the reason that it is hidden, if it is."""
    form = AccessReportForm(request.GET or {"user": request.user.get_username()}, request.user)
    context = _verdicts(form, request) if form.is_valid() else {}
    return model_admin.render(
        request, "access_report.html", title=_("Who sees what"), form=form, **context
    )


def _verdicts(form: AccessReportForm, request: HttpRequest) -> dict[str, Any]:
    explainer = AccessExplainer(form)
    entries = permissions.accessible(request.user, Entry.objects.order_by("-pk"))
    if text := form.cleaned_data["q"]:
        entries = entries.filter(address__icontains=text)
    ids: Any = entries.values_list("pk", flat=True)
    if show := form.cleaned_data["show"]:
        everything = load_entries()
        ids = [pk for pk in ids if explainer.sees(everything.get(pk)) == (show == "seen")]
    page = Paginator(ids, PER_PAGE).get_page(request.GET.get("page"))
    lives = load_entries(shown := list(page))
    rows = brief(Entry.objects.filter(pk__in=shown).order_by("-pk")).prefetch_related(None)
    return {
        "page": page,
        "rows": [(x, explainer.reason(x, lives.get(x.pk))) for x in rows],
        "sources": _source_verdicts(form, explainer, request.user) if page.number == 1 else [],
    }


def _source_verdicts(
    form: AccessReportForm, explainer: AccessExplainer, operator: Any
) -> list[tuple[DataSource, Any]]:
    if not permissions.allows(operator, "view", DataSource):
        return []
    matching = DataSource.objects.filter(slug__icontains=form.cleaned_data["q"])
    sources = permissions.accessible(operator, matching).select_related("follows")
    sources, show = sources.defer("follows__config"), form.cleaned_data["show"]
    return [
        (source, reason)
        for source in sources.prefetch_related("groups", "follows__groups")
        if show != ("seen" if (reason := explainer.source_reason(source)) else "hidden")
    ]
