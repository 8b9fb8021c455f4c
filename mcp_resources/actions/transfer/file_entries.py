"""Validate a catalogue file's entries, without looking at the catalogue."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions.transfer.faults import Faults, Place
from mcp_resources.actions.transfer.folders import Folder
from mcp_resources.actions.transfer.formats import FORMAT
from mcp_resources.actions.validation import EntrySpec, validate_entry
from mcp_resources.handlers import registry
from mcp_resources.handlers.config_fields import file_fields
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Entry
from mcp_resources.schemas.entries import ADDRESS_KEYS, STATE_KEYS, EntryState

Progress = Callable[[Sequence[Any], str], Iterable[Any]]
"""Wraps the items of a stage and its name, as ``tqdm`` does."""

Listed = list[tuple[Place, dict[str, Any]]]

_ENTRY_SECTIONS = {"resources": "uri", "resourceTemplates": "uriTemplate"}
_UNIQUE_KEYS = {"connections": "name", "collections": "slug", "dataSources": "slug"}
SECTIONS = (*_UNIQUE_KEYS, *_ENTRY_SECTIONS)
# The REST API's read-only fields are ignored, so that its replies can be imported.
_REPLY_ONLY = {
    *("id", "liveVersion", "hasUnpublishedChanges", "updatedAt"),
    *("submitted", "scheduled", "review"),
    *("lacksSecret", "syncedAt", "syncError", "problems"),
}

# The pydantic context of an import, which accepts all that an earlier release exported.
_FROM_FILE = {"file": True}


@dataclass(slots=True)
class Item:
    """A valid entry of a file. ``draft`` is its ``definition``, unless the file gives both."""

    place: Place
    key: str
    definition: Definition
    draft: Definition
    state: EntryState
    times_draft: bool = False
    """Whether ``publishAt`` is that of the draft alone, beside a definition that is live."""

    @property
    def has_edit(self) -> bool:
        """Whether the file gives an unpublished edit. An entry defined in code cannot have one."""
        if self.draft is self.definition or self.definition.handler.code_owned:
            return False
        return bool(self.draft.columns["digest"] != self.definition.columns["digest"])


def sections(document: Any, faults: Faults) -> dict[str, Listed]:
    """The items under each of a file's keys."""
    if not isinstance(document, Mapping):
        message = _('A catalogue file is a mapping with "resources" and "resourceTemplates".')
        raise ValidationError({NON_FIELD_ERRORS: message})
    if not any(document.get("format", FORMAT) in (n, str(n)) for n in range(1, FORMAT + 1)):
        raise ValidationError({"format": _("This site reads the formats 1 to %d.") % FORMAT})
    for key in document:
        if key not in ("format", *SECTIONS):
            message = _("There is no such key. Use: %s.") % ", ".join(SECTIONS)
            faults.add(Place(), key, message)
    found: dict[str, Listed] = {name: [] for name in SECTIONS}
    for name, listed in found.items():
        section = document.get(name)
        if not isinstance(section, list | None):
            faults.add(Place(), name, _("Give a list."))
            continue
        seen: dict[str, Place] = {}
        for index, data in enumerate(section or ()):
            place = Place(name).inside(index, data)
            first = seen.setdefault(place.name, place)
            if not isinstance(data, dict):
                faults.add(place, "", _("Give a mapping of fields."))
            elif name in _UNIQUE_KEYS and place.name and first is not place:
                faults.add(place, _UNIQUE_KEYS[name], _("%s has it too.") % first.path)
            else:
                listed.append((place, {k: v for k, v in data.items() if k not in _REPLY_ONLY}))
    if document.get("format") in (1, "1"):
        for _place, data in (*found["resources"], *found["resourceTemplates"]):
            _keep_unindexed(data)
    return found


def _keep_unindexed(data: dict[str, Any]) -> None:
    """Format 1 has no ``indexed``, and its authors never agreed to a copy of callers' own rows."""
    handler = registry.find(data["type"]) if isinstance(data.get("type"), str) else None
    if handler and handler.indexed and not handler.shared:
        data.setdefault("indexed", False)
    if isinstance(data.get("draft"), dict):
        _keep_unindexed(draft := dict(data["draft"]))
        data["draft"] = draft


def entries(listed: Iterable[Any], folder: Folder | None, faults: Faults) -> list[Item]:
    """The valid entries. An address can be used only once, however it is spelled."""
    items: dict[str, Item] = {}
    for place, data in listed:
        item = _item(place, data, folder, faults)
        if item is not None and (first := items.setdefault(item.key, item)) is not item:
            field = "uri" if item.definition.uri else "uriTemplate"
            faults.add(place, field, _("%s has the same address.") % first.place.path)
    return list(items.values())


def _item(place: Place, data: dict[str, Any], folder: Folder | None, faults: Faults) -> Item | None:
    draft = data.pop("draft", None)
    times_draft = isinstance(draft, dict) and "publishAt" in draft and "publishAt" not in data
    if times_draft:
        draft = dict(draft)
        data["publishAt"] = draft.pop("publishAt")
    section = place.path.partition(".")[0]
    for other, key in _ENTRY_SECTIONS.items():
        if other != section and data.get(key) is not None:
            faults.add(place, key, _('An entry with this key belongs under "%s".') % other)
    spec = draft_spec = None
    with faults.at(place):
        spec = draft_spec = _validate(data, folder)
    if draft is not None:
        draft_spec = None
        with faults.at(place.inside("draft")):
            draft_spec = _validate(_draft_with_address(draft, data), folder)
    if spec is None or draft_spec is None:
        return None
    key = Entry.key_of(spec.definition.address)
    return Item(place, key, spec.definition, draft_spec.definition, spec.state, times_draft)


def _draft_with_address(draft: Any, data: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(draft, dict):
        raise ValidationError(_("Give a mapping of fields."))
    if data.get("status") is None:
        raise ValidationError(_('Only an entry with a "status" has one.'))
    if shared := [key for key in (*ADDRESS_KEYS, *STATE_KEYS) if key in draft]:
        raise ValidationError(dict.fromkeys(shared, _("This belongs beside the draft, not in it.")))
    return draft | {key: data.get(key) for key in ADDRESS_KEYS}


def _file_field(type: Any) -> str | None:
    """The field in which a type stores its content as a file, which ``path`` can stand for."""
    handler = registry.find(type) if isinstance(type, str) else None
    if handler is None or "path" in handler.Config.model_fields:
        return None
    return handler.content_field if handler.content_field in file_fields(handler.Config) else None


def _validate(data: dict[str, Any], folder: Folder | None) -> EntrySpec:
    config = data.get("config")
    field = _file_field(data.get("type"))
    if field is None or not isinstance(config, dict) or "path" not in config:
        return validate_entry(data, _FROM_FILE)
    config, errors = dict(config), {}
    path = config.pop("path")
    try:
        if folder is None:
            message = _('Only the mcp_import command reads a path. Give the content as "%s".')
            raise ValidationError({"config.path": message % field})
        if field in config:
            raise ValidationError({"config.path": _('Give either "%s" or "path".') % field})
        config[field] = folder.file(path)
        data = folder.defaults(path) | data
    except ValidationError as error:
        # The other fields are still checked.
        config[field], errors = b"", error.message_dict
    try:
        spec = validate_entry(data | {"config": config}, _FROM_FILE)
    except ValidationError as error:
        errors |= error.message_dict
    if errors:
        raise ValidationError(errors)
    return spec
