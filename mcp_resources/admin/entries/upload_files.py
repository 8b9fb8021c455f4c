"""Make a resource of each of many files."""

from typing import Any
from urllib.parse import quote

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import drafts
from mcp_resources.actions.transfer import importing
from mcp_resources.actions.validation import name_entries, refresh_content_fields, validate_entry
from mcp_resources.admin.entries import stored_file
from mcp_resources.admin.entries.model_admin import EntryAdmin
from mcp_resources.admin.forms.base import ACCESS_FIELDSET, AccessFields, Fieldset
from mcp_resources.admin.forms.encoding_fields import EncodingField
from mcp_resources.admin.forms.fields import TagsField, read_upload
from mcp_resources.admin.forms.owner_field import OwnerField
from mcp_resources.admin.forms.widgets import LineInput, ManyFiles
from mcp_resources.core import conf, media
from mcp_resources.core.access import GROUPS
from mcp_resources.handlers.definition import stored_json
from mcp_resources.models import Entry, Event
from mcp_resources.protocol import uris
from mcp_resources.schemas.access import AccessSpec
from mcp_resources.schemas.validation import validate

UPLOADED = "upload"
"""The detail in an entry's history by which a later upload knows an earlier one's draft."""


class UploadForm(OwnerField, AccessFields):
    uploads = forms.Field(label=_("Files"), widget=ManyFiles)
    uri_prefix = forms.CharField(
        label=_("URI prefix"),
        initial="files://",
        widget=LineInput,
        help_text=_("Each file's URI is this and its name, such as files://report.pdf."),
    )
    tags = TagsField(label=_("Tags"), help_text=_("Separate them with commas."))
    encoding = EncodingField()
    replace = forms.BooleanField(
        label=_("Replace the content of entries that exist"),
        required=False,
        help_text=_(
            "They keep their metadata and owner, and gain these tags. The access below can "
            "restrict them further, and never opens them. A retired entry stays retired."
        ),
    )

    def prepare(self) -> None:
        self.kept_access: list[Entry] = []
        if limit := settings.DATA_UPLOAD_MAX_NUMBER_FILES:
            field = self.fields["uploads"]
            field.help_text = _("Choose up to %d files at once.") % limit
            field.widget.attrs.update({"data-max-files": limit, "data-too-many": field.help_text})

    def fieldsets(self) -> list[Fieldset]:
        return [
            (None, {"fields": ["uploads", "uri_prefix", "encoding", "tags", "owner", "replace"]}),
            ACCESS_FIELDSET,
        ]

    def clean_uri_prefix(self) -> str:
        prefix: str = self.cleaned_data["uri_prefix"]
        try:
            uris.check(prefix)
        except ValueError as error:
            raise ValidationError(str(error)) from None
        return prefix if prefix.endswith(("/", ":")) else f"{prefix}/"

    def save(self) -> list[Entry]:
        files, by_uri, failures = self.cleaned_data["uploads"], {}, []
        importing.check_size(sum(file.size for file in files))
        for file in files:
            uri = self.cleaned_data["uri_prefix"] + quote(file.name)
            try:
                if uri in by_uri:
                    raise ValidationError(_("Two files have this name."))
                by_uri[uri] = self._draft(uri, file)
            except ValidationError as error:
                failures.append((uri, ValidationError({"uploads": error.messages})))
        if failures:
            raise name_entries(failures)
        drafts.write_drafts(list(by_uri.values()), user=self.user, detail=UPLOADED)
        return [entry for entry, _spec in by_uri.values()]

    def _draft(self, uri: str, file: Any) -> drafts.Draft:
        stored = Entry.objects.filter(address_key=Entry.key_of(uri))
        entry = permissions.accessible(self.user, stored).first()
        tags = self.cleaned_data["tags"]
        if entry is None:
            entry = Entry()
            data = {"uri": uri, "name": file.name, "tags": tags, "access": self.access_rule()}
            data |= self.chosen_owner()
        elif self.cleaned_data["replace"]:
            _check_no_work_is_lost(entry)
            tags = [*tags, *(tag.name for tag in entry.tags.all())]
            # The label belongs to the old content.
            data = stored_json(entry) | {"version": None, "tags": tags}
            data["access"] = self._narrowed(entry)
        else:
            raise ValidationError(_("An entry has this address. To replace it, tick the box."))
        blob = read_upload(file, conf.current().MAX_CONTENT_BYTES)
        data |= {"type": "upload", "config": {"blob": blob}}
        spec = validate_entry(data)
        drafts.check_address(entry, spec.definition, self.user)
        spec = refresh_content_fields(spec, entry)
        mime_type = spec.definition.mime_type or media.guess_mime_type(file.name)
        if (encoding := self.cleaned_data["encoding"]) and mime_type and media.is_text(mime_type):
            mime_type = media.with_charset(mime_type, encoding)
            spec = validate_entry(data | {"mimeType": mime_type, "size": spec.definition.size})
        return entry, spec

    def _narrowed(self, entry: Entry) -> dict[str, Any]:
        """The entry's rule with the form's restrictions on top."""
        own, chosen = AccessSpec.of(entry), validate(AccessSpec, self.access_rule())
        rule = own
        if chosen.visibility == GROUPS:
            if own.visibility == GROUPS and not set(chosen.groups) <= set(own.groups):
                message = _(
                    "These groups would open it to more callers. Leave the access as it was, or "
                    "use “Set access” first."
                )
                raise ValidationError(message)
            rule = chosen
        elif chosen.visibility != own.visibility:
            self.kept_access.append(entry)
        scopes = sorted({*own.scopes, *chosen.scopes})
        return {"visibility": rule.visibility, "groups": rule.groups, "scopes": scopes}


def page(model_admin: EntryAdmin, request: HttpRequest) -> HttpResponse:
    """Save the files as drafts, all or none, and publish them if that button was pressed."""
    if not model_admin.has_add_permission(request):
        raise PermissionDenied
    form = UploadForm(request.POST or None, request.FILES or None, user=request.user)
    if entries := form.submit():
        saved = ngettext("Saved %d file.", "Saved %d files.", len(entries)) % len(entries)
        model_admin.message_user(request, saved, messages.SUCCESS)
        _warn(request, _("These kept their own visibility: %s."), form.kept_access)
        retired = [entry for entry in entries if entry.status == Entry.Status.RETIRED]
        _warn(request, _("These stay retired until you publish them from the list: %s."), retired)
        current = [entry for entry in entries if entry.status != Entry.Status.RETIRED]
        if current and "_publish" in request.POST:
            model_admin.publish(request, current)
        elif current and "_submit" in request.POST:
            model_admin.submit(request, current)
        if unsettled := stored_file.warn(model_admin, request, entries):
            return HttpResponseRedirect(model_admin.url("change", unsettled[0].pk))
        return HttpResponseRedirect(model_admin.url("changelist"))
    buttons = model_admin.buttons(request, None)
    return model_admin.render(request, "upload.html", title=_("Upload files"), form=form, **buttons)


def _check_no_work_is_lost(entry: Entry) -> None:
    """Refuse an entry whose draft someone has edited: an upload would replace or publish that."""
    if entry.live is None or entry.has_unpublished_changes:
        saves = entry.events.filter(action__in=(Event.Action.CREATED, Event.Action.EDITED))
        if saves.order_by("pk").values_list("detail", flat=True).last() != UPLOADED:
            message = _("This entry has unpublished changes. Replace its file on its own page.")
            raise ValidationError(message)


def _warn(request: HttpRequest, message: Any, entries: list[Entry]) -> None:
    if entries:
        addresses = Truncator(", ".join(entry.address for entry in entries)).chars(1000)
        messages.warning(request, message % addresses)
