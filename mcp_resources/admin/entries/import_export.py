"""Import a catalogue file, and export one."""

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions.transfer import exporting, faults, formats, importing
from mcp_resources.actions.transfer.runs import Report
from mcp_resources.admin import labels
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.forms.base import ActionForm

MAX_LINES = 500


class ImportForm(ActionForm):
    file = forms.FileField(label=_("Catalogue file"), help_text=_("JSON or YAML."))
    publish = forms.BooleanField(
        label=_("Publish the entries that have no status of their own"), required=False
    )
    force = forms.BooleanField(
        label=_("Also widen access, replace owners, and overwrite unpublished changes"),
        required=False,
    )

    def save(self) -> Report:
        options = dict(self.cleaned_data)
        file, dry_run = options.pop("file"), "_import" not in self.data
        importing.check_size(file.size)
        return importing.import_file(
            file.read(), file.name, dry_run=dry_run, user=self.user, **options
        )

    def add_errors(self, error: ValidationError) -> None:
        self.add_error(None, ValidationError(labels.at_most(MAX_LINES, faults.lines(error))))


def page(model_admin: ActionAdmin, request: HttpRequest) -> HttpResponse:
    """The import form, its report, and the links that export."""
    form = ImportForm(request.POST or None, request.FILES or None, user=request.user)
    report = form.submit()
    return model_admin.render(
        request,
        "import_export.html",
        title=_("Import and export"),
        form=form,
        can_import=model_admin.has_add_permission(request)
        or model_admin.has_change_permission(request),
        report=report,
        changes=report and report.changes[:MAX_LINES],
        more=report and max(len(report.changes) - MAX_LINES, 0),
    )


def export(model_admin: ActionAdmin, request: HttpRequest) -> HttpResponse:
    """The whole catalogue, as a file."""
    format: formats.Format = "yaml" if request.GET.get("format") == "yaml" else "json"
    with model_admin.reporting(request):
        # Not streamed, so that a failure halfway cannot leave a file that looks complete.
        body = b"".join(exporting.export(format, user=request.user))
        headers = {"Content-Disposition": content_disposition_header(True, f"catalogue.{format}")}
        return HttpResponse(body, formats.MEDIA_TYPES[format], headers=headers)
    return HttpResponseRedirect(model_admin.url("import_export"))
