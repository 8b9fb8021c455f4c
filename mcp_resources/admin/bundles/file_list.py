"""The files of a draft or a version, with what publishing will change."""

from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from mcp_resources.actions.bundles import editing
from mcp_resources.admin import labels
from mcp_resources.admin.entries import diffs, history, review
from mcp_resources.admin.entries.model_admin import EntryAdmin
from mcp_resources.core.exceptions import Conflict
from mcp_resources.handlers import registry
from mcp_resources.handlers.bundle_files import Difference, Files, Member
from mcp_resources.models import Entry, Version
from mcp_resources.types.files.selection import FileConfig, Selection, fold

PER_PAGE = 100


class Row(NamedTuple):
    """A file in the list. One that the entry's rules leave out has no preview."""

    path: str
    member: Member
    change: str
    preview_url: str | None
    edit_url: str | None


class FilterForm(forms.Form):
    def __init__(self, request: HttpRequest, entry: Entry) -> None:
        super().__init__({"version": history.DRAFT, **request.GET.dict()})
        self.fields["version"] = history.version_field(entry, _("Version"))
        self.fields["q"] = forms.CharField(label=_("Path contains"), required=False)


def page(model_admin: EntryAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """List the files, and remove those that are ticked or publish the draft."""
    if not any(map(Files.is_reference, entry.config.values())):
        raise Http404
    if request.method == "POST":
        with model_admin.reporting(request):
            _act(model_admin, request, entry)
        return HttpResponseRedirect(request.get_full_path())
    form = FilterForm(request, entry)
    chosen: Any = form.cleaned_data if form.is_valid() else {"version": None, "q": ""}
    version = chosen["version"]
    files = Files.within((version or entry).config)
    wanted = fold(chosen["q"])
    paths = [path for path in files.members if wanted in fold(path)]
    shown: Any = Paginator(paths, PER_PAGE).get_page(request.GET.get("page"))
    can_edit = version is None and is_editable(model_admin, request, entry)
    context: dict[str, Any] = {}
    changes: dict[str, str] = {}
    if version is None and entry.live and entry.has_unpublished_changes:
        live = Files.within(entry.live.config)
        added, changed, _removed = files.since(live)
        changes = dict.fromkeys(added, _("Added")) | dict.fromkeys(changed, _("Changed"))
        context["cautions"] = review.cautions(entry)
        context["differences"] = diffs.between(entry, entry.live, None)
    if version is None and entry.is_pending:
        context |= model_admin.buttons(request, entry)
    selection = _selection(version or entry)
    preview = f"{model_admin.url('preview', entry.pk)}?version={history.choice_of(version)}"
    rows = [
        Row(
            path,
            files.members[path],
            changes.get(path, ""),
            f"{preview}&{urlencode({'var-path': path})}" if selection.has(path) else None,
            model_admin.url("edit_file", entry.pk, path) if can_edit else None,
        )
        for path in shown
    ]
    return model_admin.render(
        request,
        "bundle_files.html",
        title=_("Files"),
        original=entry,
        state=labels.state(entry),
        form=form,
        totals=files.reference,
        page=shown,
        rows=rows,
        can_edit=can_edit,
        **context,
    )


def is_editable(model_admin: EntryAdmin, request: HttpRequest, entry: Entry) -> bool:
    """Whether the entry's type has files that operators edit, and this one may."""
    handler = registry.find(entry.type)
    has_files = handler is not None and handler.files_field is not None
    return has_files and model_admin.has_change_permission(request, entry)


def require_editable(model_admin: EntryAdmin, request: HttpRequest, entry: Entry) -> None:
    """Refuse a page that edits files to whoever cannot."""
    if not model_admin.has_change_permission(request, entry):
        raise PermissionDenied
    if not is_editable(model_admin, request, entry):
        raise Http404


def report(request: HttpRequest, difference: Difference) -> None:
    """Say what a save did to the draft's files."""
    if not any(difference):
        messages.info(request, _("No file changed."))
        return
    message = _("Saved the draft: %(added)d added, %(changed)d changed, %(removed)d removed.")
    messages.success(request, message % {k: len(v) for k, v in difference._asdict().items()})


def _selection(row: Entry | Version) -> Selection:
    return Selection(FileConfig.model_validate(row.config))


def _act(model_admin: EntryAdmin, request: HttpRequest, entry: Entry) -> None:
    if request.POST.get("edits") != str(entry.edits):
        raise Conflict(_("Someone else changed this entry, so nothing was done. Check it again."))
    if "_publish" in request.POST:
        model_admin.publish(request, [entry])
    elif "_submit" in request.POST:
        model_admin.submit(request, [entry])
    elif paths := request.POST.getlist("path"):
        report(request, editing.change_files(entry, remove=paths, user=request.user))
    else:
        messages.warning(request, _("Tick the files to remove."))
