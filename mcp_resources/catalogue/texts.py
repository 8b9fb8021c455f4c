"""Contents as a model or a person can read them."""

from mcp_resources import media
from mcp_resources.handlers.content import Content
from mcp_resources.knowledge import extraction, formats

# What every host passes to its model, and what a browser shows without running anything.
PICTURE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})


def is_picture(content: Content) -> bool:
    """Whether this is an image that can be shown as it is."""
    return isinstance(content.data, bytes) and content.mime_type in PICTURE_TYPES


def of(content: Content, name: str, timeout: float | None = None) -> str | None:
    """The text of a content, or None if it has none. It blocks, and raises ``Unreadable``."""
    data, mime_type = content.data, content.mime_type
    if isinstance(data, str):
        return data
    # Back ends often say only "application/octet-stream", and an address need have no extension.
    if data.startswith(b"%PDF-"):
        mime_type = "application/pdf"
    format = formats.identify(name, mime_type)
    if format in ("text", "html"):
        return media.decode_text(data)
    if format in (None, "image"):
        return None
    return extraction.extract_text(data, name, mime_type, timeout=timeout)
