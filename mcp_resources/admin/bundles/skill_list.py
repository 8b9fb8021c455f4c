"""The skills of a draft or a version, and the faults that would stop a publish."""

from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from mcp_resources.actions.entries import publish_checks
from mcp_resources.admin import labels
from mcp_resources.admin.bundles import file_list
from mcp_resources.admin.entries import history
from mcp_resources.admin.entries.model_admin import EntryAdmin
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.skills import Skill
from mcp_resources.models import Entry, Version
from mcp_resources.types.bundle.handler import ManifestHandler
from mcp_resources.types.bundle.skills import Survey


class Row(NamedTuple):
    """A skill in the list."""

    skill: Skill
    size: int
    preview_url: str


class VersionForm(forms.Form):
    def __init__(self, request: HttpRequest, entry: Entry) -> None:
        super().__init__({"version": history.DRAFT, **request.GET.dict()})
        self.fields["version"] = history.version_field(entry, _("Version"))


def page(model_admin: EntryAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """List the skills with their descriptions."""
    if not entry.config.get("skills"):
        raise Http404
    form = VersionForm(request, entry)
    failures: list[str] = []
    version = form.cleaned_data["version"] if form.is_valid() else None
    try:
        found = _survey(entry, version)
    except (ValidationError, ReadError) as error:
        found, failures = Survey({}, {}), getattr(error, "messages", [str(error)])
    shown: Any = Paginator(list(found.skills.items()), file_list.PER_PAGE).get_page(
        request.GET.get("page")
    )
    preview = f"{model_admin.url('preview', entry.pk)}?version={history.choice_of(version)}"
    rows = [
        Row(skill, sum(f.size for f in skill.files), f"{preview}&{urlencode({'var-path': path})}")
        for path, skill in shown
    ]
    can_edit = version is None and file_list.is_editable(model_admin, request, entry)
    faults = [
        (path, fault, can_edit and model_admin.url("edit_file", entry.pk, path))
        for path, fault in found.faults.items()
    ]
    return model_admin.render(
        request,
        "bundle_skills.html",
        title=_("Skills"),
        original=entry,
        state=labels.state(entry),
        form=form,
        page=shown,
        rows=rows,
        faults=faults,
        failures=failures,
    )


def _survey(entry: Entry, version: Version | None) -> Survey:
    definition = publish_checks.stored_definition(entry, version)
    handler, config = definition.handler, definition.config
    if not (isinstance(handler, ManifestHandler) and definition.template):
        return Survey({}, {})
    return handler.survey(config, handler.load(config), definition.template.prefix)
