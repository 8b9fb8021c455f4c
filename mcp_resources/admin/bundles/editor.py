"""Write a text file of a bundle's draft in place."""

import codecs
import unicodedata

from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions.bundles import editing
from mcp_resources.admin.bundles import file_list
from mcp_resources.admin.entries.model_admin import EntryAdmin
from mcp_resources.admin.forms.fields import ExactText
from mcp_resources.admin.forms.shared_form import SharedForm
from mcp_resources.admin.forms.widgets import LineInput, TextArea
from mcp_resources.core import conf, media
from mcp_resources.core.exceptions import AmbiguousEncoding
from mcp_resources.handlers.bundle_files import Difference, Files
from mcp_resources.models import Entry

MAX_EDITED_BYTES = 4 * conf.MIB


class FileForm(SharedForm):
    """Edits the file at ``path``, or with none adds a file. Changes to others do not conflict."""

    path = ExactText(
        label=_("Path"),
        required=True,
        widget=LineInput("vTextField mcp-wide"),
        help_text=_("Such as hr/leave.md."),
    )
    text = ExactText(
        label=_("Text"), widget=TextArea(24, "mcp-code"), help_text=_("It is saved in UTF-8.")
    )

    def __init__(self, request: HttpRequest, entry: Entry, path: str) -> None:
        self.stored_path, self.bundle = path, Files.within(entry.config)
        self.stored = self._read(path) if path in self.bundle.members else b""
        super().__init__(
            request.POST or None, request.FILES or None, instance=entry, user=request.user
        )

    def _read(self, path: str) -> bytes:
        if self.bundle.members[path].size > MAX_EDITED_BYTES:
            message = _("Only a file of up to %s can be edited here. Upload a new one instead.")
            raise ValidationError(message % filesizeformat(MAX_EDITED_BYTES))
        return self.bundle.read(path)

    def prepare(self) -> None:
        kind = media.guess_mime_type(self.stored_path)
        encoding, text = self.instance.config.get("encoding", ""), None
        if not self.stored or media.is_text(kind or "text/plain"):
            try:
                text = media.read_text(self.stored, encoding, doubtful=kind is None)
            except AmbiguousEncoding as error:
                raise ValidationError(f"{self.stored_path}: {error}") from None
        if text is None or "\0" in text:
            message = _("%s is not text. Upload a new file instead.")
            raise ValidationError(message % self.stored_path)
        self.initial.update(path=self.stored_path, text=text)
        if self.stored_path:
            self.fields["path"].help_text = _("Change it to move the file.")

    def revision(self) -> str:
        return str(self.stored_path in self.bundle.members)

    def unmergeable(self) -> set[str]:
        # A merge with a file that someone has removed would leave only the edited lines.
        return set() if self.stored_path in self.bundle.members else {"text"}

    def commit(self) -> Difference:
        # The action compares the entry's edits.
        return self.save()

    def save(self) -> Difference:
        path, data = self.stored_path, self.stored
        if "path" in self.changed_data:
            path = unicodedata.normalize("NFC", self.cleaned_data["path"].strip())
        if path != self.stored_path and path in self.bundle.members:
            raise ValidationError({"path": _("There is a file at this path already.")})
        if "text" in self.changed_data:
            mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
            data = (
                mark + ExactText().merge(self.cleaned_data["text"], self.initial["text"]).encode()
            )
        return editing.change_files(self.instance, {path: data}, [self.stored_path], user=self.user)


def page(
    model_admin: EntryAdmin, request: HttpRequest, entry: Entry, path: str = ""
) -> HttpResponse:
    """Save the text into the draft."""
    file_list.require_editable(model_admin, request, entry)
    if path and request.method != "POST" and path not in Files.within(entry.config).members:
        raise Http404
    with model_admin.reporting(request):
        form = FileForm(request, entry, path)
        if (difference := form.submit()) is None:
            title = _("Edit %s") % path if path else _("Add a text file")
            return model_admin.render(
                request, "bundle_form.html", title=title, original=entry, form=form
            )
        file_list.report(request, difference)
    return HttpResponseRedirect(model_admin.url("files", entry.pk))
