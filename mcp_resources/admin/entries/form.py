"""The form that adds and changes a resource or a resource template."""

import base64
import copy
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.html import conditional_escape
from django.utils.translation import gettext_lazy as _

from mcp_resources.actions import teams
from mcp_resources.actions.entries import drafts, ownership, tags_and_access, times
from mcp_resources.admin.entries.stored_file import StoredFile
from mcp_resources.admin.forms import config_fields
from mcp_resources.admin.forms.base import ACCESS_FIELDSET, AccessFields, Fieldset
from mcp_resources.admin.forms.encoding_fields import EncodingQuestion
from mcp_resources.admin.forms.fields import (
    ExactText,
    JsonField,
    MomentField,
    OneOf,
    TagsField,
    UploadField,
)
from mcp_resources.admin.forms.merging import MergingForm, Path, Slot
from mcp_resources.admin.forms.owner_field import OwnerField
from mcp_resources.admin.forms.table_fields import IconsField, ValuesField
from mcp_resources.admin.forms.time_fields import TIME_FIELDSET, TimeFields
from mcp_resources.admin.forms.widgets import LineInput, TextArea
from mcp_resources.admin.forms.zip_field import ZipField
from mcp_resources.core import media
from mcp_resources.core.conf import KIB
from mcp_resources.db import changes
from mcp_resources.handlers import registry
from mcp_resources.handlers.definition import stored_json
from mcp_resources.models import Entry
from mcp_resources.schemas.entries import FIELDS

# The fields that the form shows as one input for each member: the input's name, and its JSON key.
_MEMBERS = {
    "annotations": {
        "audience": "audience",
        "priority": "priority",
        "last_modified": "lastModified",
    },
    "cache": {"ttl_ms": "ttlMs", "cache_scope": "scope", "server_ttl_ms": "serverTtlMs"},
}
# The other fields, by the name of their input.
_SINGLE = {
    "version" if field.key == "version" else field.column: field
    for field in FIELDS
    if field.key not in _MEMBERS
}
# Where each input's value lies in a catalogue file's entry.
_PATHS: dict[str, Path] = {
    **{name: (field.key,) for name, field in _SINGLE.items()},
    **{name: (key, member) for key in _MEMBERS for name, member in _MEMBERS[key].items()},
}
# In base64, this is just within what an icon's address may hold.
_MAX_ICON_BYTES = 190 * KIB


class EntryForm(OwnerField, TimeFields, AccessFields, MergingForm):
    """Holds the fields of every type, and saves those of the chosen one."""

    address = ExactText(required=True, widget=LineInput("vTextField mcp-wide"))
    name = ExactText(label=_("Name"), required=True, help_text=_("A short name for programs."))
    title = ExactText(label=_("Title"), help_text=_("The name that people see."))
    description = ExactText(
        label=_("Description"),
        widget=TextArea(2),
        help_text=_("Tells a model what this holds, and when to read it."),
    )
    tags = TagsField(
        label=_("Tags"), help_text=_("Separate them with commas. They apply when you save.")
    )
    mime_type = ExactText(
        label=_("MIME type"), help_text=_("Such as text/markdown. If empty, the type decides.")
    )
    version = ExactText(
        label=_("Version label"),
        help_text=_("Such as 2.1, and new for each publish. If empty, versions are counted."),
    )
    size = forms.IntegerField(
        label=_("Size"), required=False, help_text=_("In bytes. Stored content is measured.")
    )
    icons = IconsField(label=_("Icons"), help_text=_("Sizes are such as 48x48, or any."))
    icon_file = UploadField(_MAX_ICON_BYTES, label=_("Add from a file"))
    audience = forms.MultipleChoiceField(
        label=_("Audience"),
        required=False,
        choices=[("user", _("User")), ("assistant", _("Assistant"))],
        widget=forms.CheckboxSelectMultiple({"class": "mcp-options"}),
    )
    priority = forms.FloatField(
        label=_("Priority"),
        required=False,
        min_value=0,
        max_value=1,
        help_text=_("From 0, which is optional, to 1, which is essential."),
    )
    last_modified = MomentField(label=_("Last modified"))
    meta = ValuesField(
        label=_("Metadata"),
        help_text=_("Clients get these as _meta. Use names such as com.example/owner."),
    )
    ttl_ms = forms.IntegerField(
        label=_("Clients keep it for"),
        required=False,
        help_text=_("Milliseconds. Until they pass, a client may show old or retired content."),
    )
    cache_scope = OneOf(
        [("private", _("For one caller")), ("public", _("For all callers, if it is public"))],
        label=_("Clients keep it"),
    )
    server_ttl_ms = forms.IntegerField(
        label=_("The server keeps it for"),
        required=False,
        help_text=_("Milliseconds before the back end is asked again."),
    )
    timeout = forms.FloatField(
        label=_("Timeout"), required=False, help_text=_("Seconds, if less than the server allows.")
    )
    direct_fetch = forms.BooleanField(
        label=_("Clients can fetch this https address from the web themselves"), required=False
    )

    def prepare(self) -> None:
        entry = self.instance
        self.document = stored_json(entry) if entry.pk else {"type": "text", "config": {}}
        self.handlers = {
            name: handler
            for name, handler in registry.handlers().items()
            if name == entry.type or not handler.code_owned
        }
        types = [(name, handler.label) for name, handler in self.handlers.items()]
        self.fields["type"] = OneOf(types, label=_("Type"), required=True)
        self._prepare_address()
        # A field of the definition that this class does not declare gets the model's input.
        self.generated = [name for name in _SINGLE if name not in self.fields]
        self.add_model_fields(*self.generated)
        for name, path in _PATHS.items():
            self.connect(name, Slot(path))
        self._prepare_configs()
        if entry.type in self.handlers and self.handlers[entry.type].code_owned:
            for name in (*self.slots, "icon_file"):
                self.fields[name].disabled = True
        self._prepare_encoding()
        self.stored_tags = sorted(tag.name for tag in entry.tags.all()) if entry.pk else []
        self.initial["tags"] = ", ".join(self.stored_tags)

    def _prepare_encoding(self) -> None:
        file = StoredFile.of(self.instance)
        if file and file.ambiguity():
            self.fields["encoding"] = EncodingQuestion(file.data)

    def _prepare_address(self) -> None:
        field = self.fields["address"]
        if self.instance.KIND == Entry.Kind.TEMPLATE:
            key, field.label, example = "uriTemplate", _("URI template"), "docs://offices/{city}"
        else:
            key, field.label, example = "uri", _("URI"), "docs://policies/leave"
        field.disabled = self.instance.live_id is not None or self.instance.is_scheduled
        field.help_text = _("Such as %s. It is fixed once published.") % example
        self.connect("address", Slot((key,)))

    def _prepare_configs(self) -> None:
        stored, configs = self.document.pop("config"), self.document.setdefault("configs", {})
        self.config_names: dict[str, list[str]] = {}
        for type, handler in self.handlers.items():
            own = stored if type == self.instance.type else {}
            configs[type] = config_fields.starting_values(handler.Config, own)
            self.config_names[type] = []
            for field, slot in config_fields.form_fields(handler.Config, ("configs", type)):
                is_fetched = slot.path[-1] in handler.fetched_fields
                if is_fetched or (isinstance(field, ZipField) and not handler.files_field):
                    continue
                name = "-".join(("config", *slot.path[1:]))
                self.fields[name] = field
                if reference := handler.references.get(slot.path[-1]):
                    self._drop_foreign_options(field, *reference)
                try:
                    self.connect(name, slot)
                except (TypeError, AttributeError):
                    # The Config has changed this field's type since the entry was saved.
                    self.fields[name] = JsonField(label=field.label, help_text=field.help_text)
                    self.connect(name, slot)
                self.config_names[type].append(name)
                if isinstance(field, UploadField) and self.initial[name]:
                    field.help_text = _("The present file stays unless you choose another.")

    def _drop_foreign_options(self, field: forms.Field, model: Any, column: str) -> None:
        if isinstance(field, OneOf):
            foreign = set(teams.foreign(self.user, model).values_list(column, flat=True))
            field.options = [option for option in field.options if option[0] not in foreign]

    def fieldsets(self) -> list[Fieldset]:
        def folded(title: Any, *names: str) -> Fieldset:
            return title, {"fields": names, "classes": ["collapse"]}

        main = ["address", "name", "title", "description", "prompt", "tags", "owner", "type"]
        others = [name for name in self.generated if name not in main]
        size = ["size"] if self.instance.KIND == Entry.Kind.RESOURCE else []
        return [
            (None, {"fields": ["encoding", *main] if "encoding" in self.fields else main}),
            *(self._config_fieldset(type) for type in self.handlers),
            ACCESS_FIELDSET,
            TIME_FIELDSET,
            (_("Format and version"), {"fields": ["mime_type", "version", *others]}),
            folded(_("Icons"), "icons", "icon_file"),
            folded(_("Annotations"), "audience", "priority", "last_modified"),
            folded(_("Metadata"), "meta", *size),
            folded(
                _("Caching and delivery"),
                *("ttl_ms", "cache_scope", "server_ttl_ms", "timeout", "direct_fetch"),
            ),
        ]

    def _config_fieldset(self, type: str) -> Fieldset:
        handler = self.handlers[type]
        return handler.label, {
            "fields": self.config_names[type],
            "classes": ["mcp-config", f"mcp-type-{type}"],
            "description": conditional_escape(handler.description),
        }

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data.get("type", "")
        self.active = ["address", *_PATHS, *self.config_names.get(chosen, ())]
        if self.instance.KIND == Entry.Kind.TEMPLATE:
            self.active.remove("size")
        for name in self.slots.keys() - self.active:
            self.errors.pop(name, None)
        if "type" in self.changed_data and "type" not in self.outdated:
            # Their change is in the fields of the old type, which this page no longer shows.
            for name in self.config_names.get(self.instance.type, ()):
                if name in self.outdated:
                    message = _("Changing the type would discard what they saved: %s")
                    self.add_error("type", message % self.display_stored(name))
        return super().clean()

    def revision(self) -> str:
        return str(self.instance.edits)

    def applies(self, name: str) -> bool:
        return name in self.active or name not in self.slots

    def unmergeable(self) -> set[str]:
        # Someone else's change of type would hide the config that the operator has edited.
        names = {"type", *self.config_names.get(self.data.get("type", ""), ())}
        return names if "type" in self.outdated and names.intersection(self.changed_data) else set()

    def last_change(self) -> str:
        event = self.instance.events.order_by("pk").last()
        if event is None or not event.username:
            return ""
        message = _("The last change was by %(user)s: %(change)s.")
        return message % {"user": event.username, "change": event}

    def commit(self) -> Entry:
        # The actions lock the entry and compare its edits, after they have validated it.
        return self.save()

    def save(self) -> Entry:
        # An action that fails may have changed the object in memory.
        entry: Entry = copy.copy(self.instance)
        touched, new = set(self.changed_data), entry.pk is None
        tags = self.cleaned_data["tags"] if "tags" in touched else None
        access = self.access_rule() if touched.intersection(AccessFields.base_fields) else None
        if new or touched.intersection((*self.active, "icon_file", "encoding")):
            data = self._definition() | {"tags": tags, "access": access} | self.chosen_owner()
            return drafts.save(data | self.chosen_times(), entry, user=self.user)
        # Restricting an entry must work even if its type is gone, or its config no longer valid.
        with changes.recording():
            if chosen := self.chosen_times():
                times.set_times(entry, chosen, user=self.user)
            if tags is not None:
                dropped = [name for name in self.stored_tags if name not in tags]
                tags_and_access.tag([entry], add=tags, remove=dropped, user=self.user)
            if "owner" in touched and self.chosen_owner():
                ownership.reassign([entry], self.cleaned_data["owner"], user=self.user)
            if access is not None:
                tags_and_access.restrict([entry], access, user=self.user)
        return entry

    def _definition(self) -> dict[str, Any]:
        data = self.merged(self.active)
        data["config"] = data.pop("configs").get(data["type"], {})
        if handler := self.handlers.get(data["type"]):
            config_fields.drop_empty_parts(handler.Config, data["config"])
        key = self.slots["address"].path[0]
        data[key] = data[key].strip()
        if icon := self.cleaned_data["icon_file"]:
            data["icons"] = [*data.get("icons", ()), _icon(icon, self["icon_file"].data.name)]
        if not (data.get("mimeType") or any(map(media.guess_mime_type, (data[key], data["name"])))):
            for name in self.active:
                if isinstance(self.fields[name], UploadField) and name in self.files:
                    data["mimeType"] = media.guess_mime_type(self[name].data.name)
        # The answer is about the stored file, and not one that now takes its place.
        if (encoding := self.cleaned_data.get("encoding")) and set(self.files) <= {"icon_file"}:
            guess = media.guess_mime_type(data[key]) or media.guess_mime_type(data["name"])
            mime_type = data.get("mimeType") or guess or "text/plain"
            data["mimeType"] = media.with_charset(mime_type, encoding)
        return data

    def field_for(self, key: str) -> str | None:
        path = tuple(key.split("."))
        if path[0] == "config":
            path = ("configs", self.data.get("type", self.instance.type), *path[1:])
        for name, slot in self.slots.items():
            if path[: len(slot.path)] == slot.path:
                return name
        return super().field_for(key)


def _icon(data: bytes, name: str | None) -> dict[str, str]:
    mime_type = media.guess_mime_type(name or "") or ""
    if not mime_type.startswith("image/"):
        raise ValidationError({"icon_file": _("Choose an image, such as a PNG file.")})
    src = f"data:{mime_type};base64,{base64.b64encode(data).decode()}"
    return {"src": src, "mimeType": mime_type}
