"""The one place where an entry from the admin, the API or a file is validated."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions.syncing import fetched_files
from mcp_resources.core import media
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Entry, Version
from mcp_resources.schemas.entries import STATE_KEYS, EntryState
from mcp_resources.schemas.validation import validate, without_nulls


@dataclass(frozen=True)
class EntrySpec:
    """A valid entry."""

    definition: Definition
    state: EntryState


def validate_entry(data: Mapping[str, Any], context: Any = None) -> EntrySpec:
    """Validate an entry in the catalogue file's shape, and report every fault at once."""
    given = without_nulls(data)
    state_fields = {key: given.pop(key) for key in STATE_KEYS if key in given}
    errors: dict[str, list[str]] = {}
    if ("uri" in given) == ("uriTemplate" in given):
        errors["uri"] = [_('Give an address: either "uri" or "uriTemplate".')]
    try:
        definition = validate(Definition, given, context)
    except ValidationError as error:
        errors |= error.message_dict
    try:
        state = validate(EntryState, state_fields)
    except ValidationError as error:
        errors |= error.message_dict
    if errors:
        raise ValidationError(errors)
    return EntrySpec(definition, state)


def name_entries(failures: Iterable[tuple[str, ValidationError]]) -> ValidationError:
    """One error for several entries, each message of which starts with its entry's address."""
    errors: defaultdict[str, list[str]] = defaultdict(list)
    for address, error in failures:
        for field, messages in error.message_dict.items():
            errors[field] += [f"{address}: {message}" for message in messages]
    return ValidationError(dict(errors))


def refresh_content_fields(spec: EntrySpec, old: Entry | Version) -> EntrySpec:
    """Correct a size and MIME type left from the old content. Values that the user set are kept."""
    new = spec.definition
    if new.handler.fetched_fields and isinstance(old, Entry):
        return replace(spec, definition=fetched_files.carried_over(new, old, (None, old.live)))
    if old.pk is None or not new.handler.static or new.to_json()["config"] == old.config:
        return spec
    size = None if new.uri and new.size == old.size else new.size
    mime_type = _mime_type(new) if (new.mime_type or "") == old.mime_type else new.mime_type
    fields = {name: getattr(new, name) for name in Definition.model_fields}
    fields.update(size=size, mime_type=mime_type)
    # model_copy() would keep the cached columns, with the old digest.
    return replace(spec, definition=Definition.model_construct(**fields))


def _mime_type(new: Definition) -> str | None:
    """The MIME type to store, which is None if the handler's default is right."""
    described = new.handler.describe(new)
    default = described.mime_type if described else None
    if (file := new.file) is None:
        was_file = new.mime_type and media.has_signature(new.mime_type)
        return None if was_file and default and media.is_text(default) else new.mime_type
    if file.is_stored:
        return new.mime_type
    inherited = new.mime_type or default
    found = media.identify(file.read(), file.name, inherited)
    return new.mime_type if found == inherited else None if found == default else found
