"""Upload a folder, a ZIP or single files into a bundle's draft."""

import unicodedata
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import filesizeformat
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions.bundles import archives, editing
from mcp_resources.admin.bundles import file_list
from mcp_resources.admin.entries.model_admin import EntryAdmin
from mcp_resources.admin.forms.fields import ExactText, read_upload
from mcp_resources.admin.forms.shared_form import SharedForm
from mcp_resources.admin.forms.widgets import ManyFiles
from mcp_resources.core import conf
from mcp_resources.handlers.bundle_files import Difference, Files
from mcp_resources.models import Entry

_SOURCES = ("folder", "archive", "uploads")


class UploadForm(SharedForm):
    """bundles.js sends a folder as a ZIP, since Django takes few files and drops their paths."""

    folder = forms.Field(label=_("A folder"), required=False, widget=forms.FileInput)
    archive = forms.Field(
        label=_("Or a ZIP"), required=False, widget=forms.FileInput({"accept": ".zip"})
    )
    uploads = forms.Field(label=_("Or single files"), required=False, widget=ManyFiles)
    into = ExactText(
        label=_("Put them in"), help_text=_("A folder of the bundle, such as hr. Empty is the top.")
    )
    mirror = forms.BooleanField(
        label=_("Remove the files there that this upload does not have"), required=False
    )

    class Media:
        js = ["mcp_resources/bundles.js"]

    def prepare(self) -> None:
        self.present = Files.within(self.instance.config)
        self.takes_dotfiles = bool(self.instance.config.get("dotfiles"))
        self.skipped: list[str] = []
        limit = conf.current().MAX_UNPACKED_BYTES
        self.fields["folder"].widget.attrs.update(
            {
                "webkitdirectory": True,
                "data-dotfiles": self.takes_dotfiles,
                "data-max-bytes": limit,
                "data-too-large": _("The folder is larger than %s.") % filesizeformat(limit),
                "data-busy": _("The folder is still being read."),
            }
        )
        if not self.takes_dotfiles:
            self.fields["folder"].help_text = _("Dotfiles, such as .env and .git, are left out.")
        if most := settings.DATA_UPLOAD_MAX_NUMBER_FILES:
            too_many = _("Choose up to %d files at once.") % most
            self.fields["uploads"].widget.attrs |= {
                "data-max-files": most,
                "data-too-many": too_many,
            }

    def revision(self) -> str:
        return self.present.sha256

    def applies(self, name: str) -> bool:
        # After an error, any of the three inputs will do.
        return name not in _SOURCES

    def commit(self) -> Difference:
        # The action compares the entry's edits, and unpacking must hold no lock.
        return self.save()

    def save(self) -> Difference:
        chosen = [name for name in _SOURCES if self.cleaned_data[name]]
        if len(chosen) != 1:
            raise ValidationError(_("Choose either a folder, a ZIP or single files."))
        into = self.cleaned_data["into"].strip().strip("/")
        into += "/" if into else ""
        there = [path.removeprefix(into) for path in self.present.members if path.startswith(into)]
        try:
            given = self._read(chosen[0], there)
        except ValidationError as error:
            raise ValidationError({chosen[0]: error.messages}) from None
        put = {into + path: data for path, data in given.items()}
        others = {into + path for path in there} - put.keys()
        remove = others if self.cleaned_data["mirror"] else ()
        return editing.change_files(self.instance, put, remove, user=self.user)

    def _read(self, source: str, there: list[str]) -> dict[str, bytes]:
        sent: Any = self.cleaned_data[source]
        if source != "uploads":
            files, self.skipped = archives.unpack(sent, dotfiles=self.takes_dotfiles)
            return archives.without_wrapper(files, there)
        limit = conf.current().MAX_CONTENT_BYTES
        files = {unicodedata.normalize("NFC", each.name): read_upload(each, limit) for each in sent}
        if len(files) < len(sent):
            raise ValidationError(_("Two files have the same name."))
        return files


def page(model_admin: EntryAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """Save the files into the draft, all or none."""
    file_list.require_editable(model_admin, request, entry)
    form = UploadForm(
        request.POST or None, request.FILES or None, instance=entry, user=request.user
    )
    if (difference := form.submit()) is None:
        return model_admin.render(
            request, "bundle_form.html", title=_("Upload files"), original=entry, form=form
        )
    file_list.report(request, difference)
    if form.skipped:
        names = Truncator(", ".join(form.skipped)).chars(500)
        messages.warning(request, _("These dotfiles were left out: %s") % names)
    return HttpResponseRedirect(model_admin.url("files", entry.pk))
