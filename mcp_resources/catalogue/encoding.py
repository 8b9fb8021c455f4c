"""What a handler returned, encoded once as the JSON that clients get."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from django.db.models import QuerySet
from django.utils.functional import Promise
from pydantic_core import to_json

from mcp_resources.core import conf
from mcp_resources.core.exceptions import NotFound
from mcp_resources.handlers.content import CacheHint, Child, Content, Contents
from mcp_resources.handlers.context import ReadContext

_PRIVATE = CacheHint()
_BINARY = (bytes, bytearray, memoryview)


@dataclass(slots=True)
class EncodedContents:
    """Encoded contents. Each part is its own URI if it has one, its body, and its ``_meta``."""

    parts: list[tuple[bytes | None, bytes, bytes]]
    size: int
    """The contents' bytes, before encoding."""
    hint: CacheHint
    expires: float | None = None
    originals: dict[int, bytes] | None = None
    """The files, by their place in ``parts``, that were not saved as plain UTF-8."""

    @property
    def is_text(self) -> bool:
        """Whether no content is a blob. Within a JSON string, these quotes would be escaped."""
        return not any(b',"blob":"' in body for _, body, _ in self.parts)

    def digest(self) -> bytes:
        """SHA-256 of the contents."""
        digest = hashlib.sha256()
        for own_uri, body, meta in self.parts:
            for piece in (own_uri or b"", body, meta):
                digest.update(piece)
        return digest.digest()

    def members(self, uri: str, with_meta: bool, ending: bytes = b"") -> bytes:
        """The ``contents`` member of a result, for the URI as the client spelled it."""
        asked = orjson.dumps(uri)
        pieces: list[bytes] = []
        opening = b'"contents":[{"uri":'
        for own_uri, body, meta in self.parts:
            pieces += (opening, own_uri or asked, body, meta if with_meta else b"")
            opening = b'},{"uri":'
        pieces += (b"}]", ending)
        return b"".join(pieces)

    def contents(self, uri: str) -> list[Content]:
        """The contents again as text or bytes, for code that is not an MCP client."""
        return [
            Content(
                each["text"] if "text" in each else base64.b64decode(each["blob"]),
                mime_type=each["mimeType"],
                uri=each["uri"],
                meta=each.get("_meta"),
                original=(self.originals or {}).get(index),
            )
            for index, each in enumerate(
                orjson.loads(b"{%b}" % self.members(uri, True))["contents"]
            )
        ]


def encode(ctx: ReadContext, result: Any) -> EncodedContents:
    """Encode the result of ``read``. None, or no contents, is not found."""
    hint = originals = None
    parts: list[tuple[bytes | None, bytes, bytes]]
    if type(result) is str:
        body, size = _body(ctx, result, ctx.binding.mime_type, 0)
        parts = [(None, body, b"")]
    else:
        result = list(result) if isinstance(result, Iterator | tuple) else result
        if isinstance(result, Contents):
            items, hint = list(result.items), result.cache
        elif type(result) is list and Content in map(type, result):
            items = result
        else:
            items = [] if result is None else [result]
        if not items:
            raise NotFound
        parts, size = [], 0
        for item in items:
            each = item if isinstance(item, Content) else Content(item)
            body, size = _body(ctx, each.data, each.mime_type or ctx.binding.mime_type, size)
            meta = b',"_meta":' + json_text(dict(each.meta)).encode() if each.meta else b""
            if each.original is not None:
                originals = (originals or {}) | {len(parts): each.original}
            parts.append((orjson.dumps(each.uri) if each.uri else None, body, meta))
    hint = _PRIVATE if ctx.asked else hint or _policy(ctx)
    return EncodedContents(parts, size, hint, None, originals)


def _body(ctx: ReadContext, data: Any, mime_type: str | None, size: int) -> tuple[bytes, int]:
    """One content's JSON members, and the read's new total size. Raises ``TooLarge``."""
    if not isinstance(data, str):
        if isinstance(data, _BINARY):
            ctx.check_size(size := size + len(data))
            declared = orjson.dumps(mime_type or "application/octet-stream")
            return b',"mimeType":%b,"blob":"%b"' % (declared, base64.b64encode(data)), size
        if not isinstance(data, Promise):
            data, mime_type = json_text(data), mime_type or "application/json"
        data = str(data)
    ctx.check_size(size := size + (len(data) if data.isascii() else len(data.encode())))
    declared = orjson.dumps(mime_type or "text/plain")
    return b',"mimeType":%b,"text":%b' % (declared, orjson.dumps(data)), size


def json_text(value: Any) -> str:
    """JSON for dicts, lists, querysets, pydantic models, dataclasses, dates and decimals."""
    return to_json(value, inf_nan_mode="null", fallback=_plain).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, Promise):
        return str(value)
    if isinstance(value, QuerySet):
        return list(value)
    raise TypeError(f"A {type(value).__name__} cannot be written as JSON.")


def _policy(ctx: ReadContext) -> CacheHint:
    entry, server = ctx.binding.cache, conf.current().CACHE_HINT
    if entry is None and not server:
        return _PRIVATE
    given = {**server, **(entry.to_json() if entry else {})}
    return CacheHint(given.get("ttlMs", 0), given.get("scope", "private"))


def describe(child: Child, address: str = "uri") -> str:
    """A child's descriptor, as JSON."""
    fields = {
        address: child.uri,
        "name": str(child.name),
        "title": child.title,
        "description": child.description,
        "mimeType": child.mime_type,
        "size": child.size,
        "icons": [icon.to_json() for icon in child.icons] or None,
        "annotations": child.annotations and child.annotations.to_json(),
        "_meta": dict(child.meta) if child.meta else None,
    }
    return json_text({name: value for name, value in fields.items() if value is not None})
