"""Run a search as a model would, and show how far the index has come."""

from typing import Any

import orjson
from asgiref.sync import async_to_sync
from django import forms
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from mcp_resources import search
from mcp_resources.actions import permissions
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.forms.fields import ScopesField, UserField
from mcp_resources.auth.verification import principal_of
from mcp_resources.catalogue.children import Children
from mcp_resources.catalogue.loading import load_collections
from mcp_resources.catalogue.reading import Reader
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.catalogue.visibility import View, resolver
from mcp_resources.core import conf
from mcp_resources.handlers.content import ToolResult
from mcp_resources.handlers.context import Call
from mcp_resources.models import Entry
from mcp_resources.server.tools.built_in import results
from mcp_resources.server.tools.built_in import search as search_tool

PER_PAGE = 50
_WAYS_IN = ("mcp_resources.connect", "mcp_resources.add_token")


class SearchForm(forms.Form):
    """The tool's arguments, and for a superuser the caller."""

    query = forms.CharField(
        label=_("Query"), widget=forms.TextInput({"size": 40, "autofocus": True})
    )
    tag = forms.CharField(label=_("Tag"), required=False, widget=forms.TextInput({"size": 12}))
    collection = forms.ChoiceField(label=_("Collection"), required=False)
    user = UserField(label=_("As user"), required=False)
    scopes = ScopesField(label=_("Token's scopes"))

    def __init__(self, request: HttpRequest) -> None:
        self.operator: Any = request.user
        own_name = self.operator.get_username()
        data = {"user": own_name, **request.GET.dict()}
        super().__init__(data if "query" in data else None, initial=data)
        self.collections = load_collections()
        self.fields["user"].widget.attrs["placeholder"] = _("anonymous")
        if not self.operator.is_superuser:
            if data["user"] != own_name or data.get("scopes"):
                raise PermissionDenied(_("Only a superuser may search as another caller."))
            del self.fields["user"], self.fields["scopes"]
            own = principal_of(self.operator)
            self.collections = {k: v for k, v in self.collections.items() if v.access.allows(own)}
        self.fields["collection"].choices = [("", _("None"))] + [(x, x) for x in self.collections]  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        user = self.cleaned_data.setdefault("user", self.operator)
        if user is None and not conf.current().ALLOW_ANONYMOUS:
            raise forms.ValidationError(_("The site allows no anonymous callers."))
        if user is not None and not user.is_active:
            raise forms.ValidationError(_("The account is not active."))
        # A search reads as a client does, which viewing entries does not allow.
        if not any(map(self.operator.has_perm, _WAYS_IN)):
            raise forms.ValidationError(_("To search, you need the permission %s.") % _WAYS_IN[0])
        return self.cleaned_data


def page(model_admin: ActionAdmin, request: HttpRequest) -> HttpResponse:
    """A search's results, over the state of the index."""
    entries = permissions.accessible(request.user, Entry.objects.all())
    form, states = SearchForm(request), search.content_states(entries)
    return model_admin.render(
        request,
        "search.html",
        title=_("Search"),
        form=form,
        **(_found(form, request) if form.is_valid() else {}),
        status=search.index_status(),
        page=Paginator(states, PER_PAGE).get_page(request.GET.get("page")),
    )


def _found(form: SearchForm, request: HttpRequest) -> dict[str, Any]:
    values, snapshot = form.cleaned_data, Snapshot.load()
    principal = principal_of(values["user"], values.get("scopes", ()))
    view = View(snapshot, principal, form.collections.get(values["collection"]))
    call = Call(principal, {b"host": request.get_host().encode()})

    async def run() -> ToolResult:
        children = Children(Reader(resolver(lambda: snapshot)), lambda entry, key: None)
        searcher = search.Searcher(call, lambda: view, children, values["tag"] or None)
        try:
            site = f"{request.scheme}://{request.get_host()}"
            return await search_tool.answer(searcher, values["query"], site)
        finally:
            children.close()

    result = async_to_sync(run)()
    return {
        "found": result.structured,
        "characters": results.size(result),
        "json": orjson.dumps(result.structured, option=orjson.OPT_INDENT_2).decode(),
    }
