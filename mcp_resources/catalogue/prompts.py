"""Entries that are also prompts: their descriptors, their arguments and their messages."""

from collections.abc import Mapping
from typing import Any

import orjson

from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import View
from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.handlers.content import Content
from mcp_resources.handlers.decorators import prompts as code_prompts
from mcp_resources.protocol.templates import Template

# They pass through a URI, and matching one of this size takes up to a second.
MAX_ARGUMENT_BYTES = 256 * 1024


def in_view(view: View) -> list[LiveEntry]:
    """The entries that are prompts for a caller. A ``@prompt`` added since has taken its name."""
    entries = filter(view.sees, view.snapshot.prompts.values())
    return [entry for entry in entries if entry.prompt not in code_prompts.registered]


def find(view: View, name: str) -> LiveEntry | None:
    """The entry that is the prompt with this name, if the caller may see it."""
    named = (entry for entry in view.snapshot.prompts.values() if entry.prompt == name)
    return next(filter(view.sees, named), None)


def descriptor(entry: LiveEntry) -> dict[str, Any]:
    """An entry's item in ``prompts/list``."""
    return describe(orjson.loads(entry.descriptor), entry.template)


def describe(resource: Mapping[str, Any], template: Template | None) -> dict[str, Any]:
    """The descriptor of the prompt that has this resource's descriptor and this template."""
    shared = ("name", "title", "description", "icons")
    names, required = (template.variables, template.required) if template else ([], [])
    arguments = [{"name": name, "required": name in required} for name in names]
    return {key: resource[key] for key in shared if key in resource} | {"arguments": arguments}


def uri_for(entry: LiveEntry, arguments: Mapping[str, str]) -> str:
    """The URI that a prompt's arguments stand for. Raises ``InvalidParams``."""
    template = entry.template
    names = template.variables if template else []
    if not arguments.keys() <= set(names):
        raise unknown_argument(entry)
    if template is None:
        return entry.key
    # Hosts send a field that the user left blank as empty text.
    given = {name: value for name, value in arguments.items() if value}
    if missing := [name for name in template.required if name not in given]:
        raise InvalidParams(f"Give a value for: {', '.join(missing)}.")
    if sum(len(value.encode()) for value in given.values()) > MAX_ARGUMENT_BYTES:
        raise InvalidParams(f"The arguments pass the limit of {MAX_ARGUMENT_BYTES:,} bytes in all.")
    if any("\0" in value for value in given.values()):
        raise InvalidParams("An argument cannot hold the character NUL.")
    uri = template.expand(given)
    # In "a://{x}-{y}", a hyphen in one value can move part of it into the other.
    back = template.match(uri) or {}
    for name, value in given.items():
        found = back.get(name, "")
        if name != template.rest and value != (
            found if isinstance(found, str) else "/".join(found)
        ):
            raise InvalidParams(f'{entry.key} cannot tell this "{name}" from the other arguments.')
    return uri


def unknown_argument(entry: LiveEntry) -> InvalidParams:
    """The error for an argument that is not one of an entry's variables."""
    if entry.template is None:
        return InvalidParams("The prompt has no arguments.")
    return InvalidParams(f"The prompt's arguments are: {', '.join(entry.template.variables)}.")


def message_contents(encoded: EncodedContents, uri: str) -> list[Content]:
    """What a read gave, as the user's messages. Only a file that is no picture keeps its URI."""
    return [
        each
        if isinstance(each.data, bytes)
        and not (each.mime_type or "").lower().startswith(("image/", "audio/"))
        else Content(each.data, mime_type=each.mime_type)
        for each in encoded.contents(uri)
    ]
