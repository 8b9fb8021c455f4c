"""What handlers return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from mcp_resources.core import media
from mcp_resources.protocol.fields import Annotations, Icon


@dataclass(frozen=True, slots=True)
class Content:
    """Text, bytes or a value for JSON. By default it has the URI and MIME type of the read."""

    data: Any
    _: KW_ONLY
    mime_type: str | None = None
    uri: str | None = None
    meta: Mapping[str, Any] | None = None
    original: bytes | None = field(default=None, repr=False, compare=False)
    """For a download: the file that the text came from, if that is not the text in UTF-8."""

    @classmethod
    def from_file(cls, data: bytes, mime_type: str | None = None, encoding: str = "") -> "Content":
        """A file as text if its encoding is named or can be told, and else as a blob."""
        text = None
        if not mime_type or media.is_text(mime_type):
            # Any few bytes spell something in some code page, and a blob loses nothing.
            encoding = media.charset(mime_type) or encoding
            text = media.decode_text(data, encoding, doubtful=not mime_type)
        if text is None:
            return cls(data, mime_type=mime_type)
        return cls(text, mime_type=mime_type, original=None if text.encode() == data else data)


@dataclass(frozen=True, slots=True)
class CacheHint:
    """How long clients may keep a result. ``public`` holds only for public, shared content."""

    ttl_ms: int = 0
    scope: Literal["private", "public"] = "private"

    def __post_init__(self) -> None:
        if type(self.ttl_ms) is not int or self.ttl_ms < 0:
            raise ValueError(f"ttl_ms must be a whole number from 0 up, not {self.ttl_ms!r}.")
        if self.scope not in ("private", "public"):
            raise ValueError(f'scope must be "private" or "public", not {self.scope!r}.')


@dataclass(frozen=True, slots=True)
class Contents:
    """Several contents, or one with a cache hint."""

    items: Iterable[Content]
    _: KW_ONLY
    cache: CacheHint | None = None


@dataclass(frozen=True, slots=True)
class Child:
    """A resource under a template, for ``resources/list``. Get its URI from ``ctx.expand``."""

    uri: str
    name: str
    _: KW_ONLY
    title: str | None = None
    description: str | None = None
    mime_type: str | None = None
    size: int | None = None
    icons: Sequence[Icon] = ()
    annotations: Annotations | None = None
    meta: Mapping[str, Any] | None = None
    stamp: str = ""
    """Text that differs when the content does, so that the indexer reads only what changed."""
    copy_of: str = ""
    """In ``list_after``: the URI of its original. A list that has that leaves this one out."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Searchable(Child):
    """A child as ``index`` gives it, with what saves a read or improves a citation."""

    text: str | None = None
    """Exactly the text that a read gives."""
    url: str | None = None
    """The site's own page for it, as a path or a whole address."""


Link = Child
"""A link to a resource, in a tool's result or a prompt's message."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    """A tool's whole result. ``content`` is text, a ``Content`` or a ``Link``, or a list."""

    content: Any = ()
    _: KW_ONLY
    structured: Any = None
    is_error: bool = False
    meta: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Message:
    """One message of a prompt: text, a ``Content`` or a ``Link``."""

    role: Literal["user", "assistant"]
    content: Any

    def __post_init__(self) -> None:
        if self.role not in ("user", "assistant"):
            raise ValueError(f'role must be "user" or "assistant", not {self.role!r}.')
