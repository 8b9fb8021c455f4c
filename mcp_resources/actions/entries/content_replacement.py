"""Replace an entry's content, without keeping the size and the MIME type of the old one."""

from dataclasses import replace

from mcp_resources.actions.validation import EntrySpec
from mcp_resources.core import media
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Entry, Version


def refresh(spec: EntrySpec, old: Entry | Version) -> EntrySpec:
    """Correct a size and MIME type left from the old content. Values that the user set are kept."""
    new = spec.definition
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
