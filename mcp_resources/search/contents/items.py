"""A back end's resource as an item of the index, and the marks that show that it has changed."""

from collections.abc import Iterable
from typing import Any

from mcp_resources.catalogue import text_rendering
from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.core import conf, front_matter
from mcp_resources.extraction import extractor
from mcp_resources.handlers.content import Child, Searchable
from mcp_resources.protocol import uris
from mcp_resources.protocol.digests import json_digest
from mcp_resources.search import engine, texts

# A handler's own text, what a read gave, or None for what has no text.
Body = str | EncodedContents | None


def source(entry_id: int) -> str:
    """The name in the index of an entry's content, and the label of each of its items."""
    return f"content {entry_id}"


def label(uri: str) -> str:
    """The label of one item, by which a search is narrowed to the few that a caller has."""
    return f"uri {uri}"


def variables(entry: LiveEntry, addresses: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The variables of each of these URIs that fits the entry's address."""
    if (template := entry.template) is None:
        return {entry.key: {}} if entry.key in addresses else {}
    return {uri: found for uri in addresses if (found := template.match(uri)) is not None}


def by_uri(children: Iterable[Child]) -> dict[str, Child]:
    """Children by their normalised URIs. A mount's templates have no content, and are left out."""
    return {uris.normalise(child.uri): child for child in children if "{" not in child.uri}


def described(uri: str, descriptor: dict[str, Any]) -> Child:
    """The child that a descriptor stands for."""
    title, description, mime_type = map(descriptor.get, ("title", "description", "mimeType"))
    name = descriptor.get("name", uri)
    return Child(uri, name, title=title, description=description, mime_type=mime_type)


def given_text(child: Child) -> str | None:
    """The text that a handler gave with a child, which saves a read."""
    return child.text if isinstance(child, Searchable) else None


def stamp(entry: LiveEntry, child: Child) -> str:
    """A mark that differs when a child does, or an empty string if only a read can tell."""
    if (text := given_text(child)) is not None:
        return digest(child, text)
    is_static = bool(entry.handler and entry.handler.static)
    if not (child.stamp or is_static):
        return ""
    # Another version may read another back end, whose stamps could be the same by chance.
    version = None if is_static and child.stamp else entry.version_id
    return json_digest([version, child.stamp, child.mime_type, extractor.stamp(), *_summary(child)])


def digest(child: Child, body: Body) -> str:
    """A digest of everything that an item is made of."""
    content = (
        [body.digest().hex(), extractor.stamp()] if isinstance(body, EncodedContents) else body
    )
    return json_digest([content, *_summary(child)])


def item(uri: str, child: Child, body: Body) -> engine.Item:
    """What search knows of a child. It blocks, and raises ``Unreadable``."""
    text, mime_type = _text(uri, body) if isinstance(body, EncodedContents) else (body, None)
    mime_type = mime_type or child.mime_type
    own = front_matter.of_content(text or "", mime_type)
    name, title, description = _summary(child)
    return engine.Item(
        key=uri,
        name=name,
        title=title or own.title or name,
        about=description or own.description or "",
        **texts.searchable(text or "", text_rendering.text_type(uri, mime_type))._asdict(),
    )


def _summary(child: Child) -> list[str]:
    values = (child.name, child.title or "", child.description or "")
    return [str(value).replace("\0", " ") for value in values]


def _text(uri: str, encoded: EncodedContents) -> tuple[str | None, str | None]:
    if len(encoded.parts) > 1:
        return text_rendering.render(encoded, uri)[:2]
    (content,) = encoded.contents(uri)
    timeout = conf.current().READ_TIMEOUT
    return text_rendering.of(content, content.uri or uri, timeout), content.mime_type
