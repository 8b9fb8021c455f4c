"""Render a resource's contents as text, for the ``fetch`` tool, the document page and search."""

from importlib.util import find_spec
from typing import NamedTuple

import orjson

from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import ResolvedResource, View
from mcp_resources.core import conf, front_matter, media
from mcp_resources.core.exceptions import AmbiguousEncoding
from mcp_resources.extraction import extractor, formats
from mcp_resources.extraction.values import Unreadable
from mcp_resources.handlers.content import Content

TITLE_CHARACTERS = 255
# HTML at these addresses is code for a client to use: a skill's template, or an MCP app.
_CODE_SCHEMES = ("skill:", "ui:")


class Rendering(NamedTuple):
    """A resource's contents as one text, with its images and audio attached."""

    text: str
    mime_type: str | None = None
    media: tuple[Content, ...] = ()
    caption: str = ""


def is_converted(name: str, mime_type: str | None) -> bool:
    """Whether this is text to a read, but of a format whose source no person reads."""
    format = formats.identify(name, mime_type)
    if format == "html":
        # A site without the extra "knowledge" can only serve a page's source.
        return not name.startswith(_CODE_SCHEMES) and find_spec("anydoc") is not None
    return format in ("ipynb", "eml", "rtf")


def text_type(name: str, mime_type: str | None) -> str | None:
    """The MIME type to search a content's text as."""
    return "text/markdown" if is_converted(name, mime_type) else mime_type


def is_plain(encoded: EncodedContents, uri: str) -> bool:
    """Whether the contents are rendered as they are, which does not block."""
    return encoded.is_text and not any(
        is_converted(each.uri or uri, each.mime_type) for each in encoded.contents(uri)
    )


def of(content: Content, name: str, timeout: float | None = None) -> str | None:
    """The text of a content, or None if it has none. It blocks, and raises ``Unreadable``."""
    data, mime_type = content.data, content.mime_type
    if isinstance(data, str):
        if not is_converted(name, mime_type):
            return data
        # A byte order mark overrules the encoding that a page still declares.
        data = data.encode("utf-8-sig" if formats.identify(name, mime_type) == "html" else "utf-8")
    # Back ends often say only "application/octet-stream", and an address need have no extension.
    if data.startswith(b"%PDF-"):
        mime_type = "application/pdf"
    format = formats.identify(name, mime_type)
    if format in ("text", "html") and not is_converted(name, mime_type):
        try:
            return media.read_text(data, media.charset(mime_type))
        except AmbiguousEncoding as error:
            raise Unreadable(str(error)) from None
    if format in (None, "image"):
        return None
    return extractor.extract_text(data, name, mime_type, timeout=timeout)


def render(encoded: EncodedContents, uri: str) -> Rendering:
    """Render all of the contents. It blocks on a PDF or Office file, and raises ``Unreadable``."""
    contents = encoded.contents(uri)
    sections, attached, caption = [], [], ""
    for content in contents:
        text = of(content, content.uri or uri, conf.current().READ_TIMEOUT)
        if text is None:
            kind = content.mime_type or ""
            if kind == "application/octet-stream":
                kind = media.guess_mime_type(content.uri or uri) or kind
            text = f"A file of the type {kind}, of {len(content.data):,} bytes."
            if kind.lower().startswith(("image/", "audio/")):
                attached.append(Content(content.data, mime_type=kind))
            else:
                text += " It has no text."
            if isinstance(figure := (content.meta or {}).get("figure"), dict):
                caption = str(figure.get("caption") or "")
                page = f", page {figure['page']}" if figure.get("page") else ""
                text = f"{caption}\n\nFrom {figure.get('document')}{page}.".lstrip()
        sections.append(text if len(contents) == 1 else f"# {content.uri}\n\n{text}")
    return Rendering("\n\n".join(sections), contents[0].mime_type, tuple(attached), caption)


def title(resource: ResolvedResource, rendering: Rendering) -> str:
    """A resource's title. A child has its caption, front matter's title, path or variables."""
    descriptor = orjson.loads(resource.entry.descriptor)
    said = front_matter.of_content(rendering.text, rendering.mime_type).title
    own: str = descriptor.get("title") or said or descriptor["name"]
    if resource.entry.template is not None:
        values = (v if isinstance(v, str) else "/".join(v) for v in resource.params.values())
        path = resource.params.get("path")
        plain = ": ".join(filter(None, (_title(resource.entry), ", ".join(values))))
        own = rendering.caption or said or (path if isinstance(path, str) else plain)
    return own[:TITLE_CHARACTERS]


def template_at(view: View, address: str) -> LiveEntry | None:
    """The visible template with exactly this address, which a search result can have as its id."""
    entry = view.snapshot.addresses.templates.get(address)
    return entry if view.sees(entry) else None


def explain(entry: LiveEntry) -> tuple[str, Rendering]:
    """A template's title, and instructions for using it in place of content."""
    assert entry.template is not None
    advice = (
        f"{entry.key} is a template. To read a resource, fill in its variables, "
        f"percent-encoded: {', '.join(entry.template.variables)}."
    )
    description = orjson.loads(entry.descriptor).get("description", "")
    return _title(entry), Rendering(f"{advice}\n\n{description}".rstrip())


def _title(entry: LiveEntry) -> str:
    descriptor = orjson.loads(entry.descriptor)
    return str(descriptor.get("title") or descriptor["name"])
