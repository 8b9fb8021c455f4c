"""Tell an importer which of the files that it saves will not be served as text."""

from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _

from mcp_resources.core import media
from mcp_resources.core.exceptions import AmbiguousEncoding
from mcp_resources.handlers.definition import Definition


def ambiguous_files(definitions: Iterable[Definition]) -> Iterator[str]:
    """A note with the cause and the cure for each text file whose encoding is ambiguous."""
    for definition in definitions:
        encoding = media.charset(definition.mime_type) or getattr(definition.config, "encoding", "")
        for name, data in _text_files(definition):
            try:
                media.read_text(data, encoding)
            except AmbiguousEncoding as error:
                yield _("%(name)s is served as bytes. %(why)s") % {"name": name, "why": error}


def _text_files(definition: Definition) -> Iterator[tuple[str, bytes]]:
    def is_text(*names: str) -> bool:
        kinds = (definition.mime_type, *map(media.guess_mime_type, names))
        return media.is_text(next(filter(None, kinds), ""))

    if definition.files:
        yield from definition.files.read_many(list(filter(is_text, definition.files.members)))
    elif definition.file and is_text(definition.address, definition.name):
        yield definition.address, definition.file.read()
