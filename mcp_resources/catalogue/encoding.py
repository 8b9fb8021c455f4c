"""What a handler returned, encoded once as the JSON that clients get."""

import base64
from dataclasses import dataclass
from typing import Any

import orjson
from django.db.models import QuerySet
from django.utils.functional import Promise
from pydantic_core import to_json

from mcp_resources import conf
from mcp_resources.exceptions import NotFound
from mcp_resources.handlers.content import CacheHint, Content, Contents
from mcp_resources.handlers.context import ReadContext

_PRIVATE = CacheHint()


@dataclass(slots=True)
class Reading:
    """Encoded contents. Each part is its own URI if it has one, its body, and its ``_meta``."""

    parts: list[tuple[bytes | None, bytes, bytes]]
    size: int
    hint: CacheHint
    expires: float | None = None

    def members(self, uri: str, with_meta: bool, ending: bytes = b"") -> bytes:
        """The ``contents`` member of a result, for the URI as the client spelled it."""
        asked = orjson.dumps(uri)
        pieces: list[bytes] = []
        opening = b'"contents":[{"uri":'
        for own_uri, body, meta in self.parts:
            pieces += (opening, own_uri or asked, body, meta if with_meta else b"")
            opening = b'},{"uri":'
        return b"".join((*pieces, b"}]", ending))

    def contents(self, uri: str) -> list[Content]:
        """The contents again as text or bytes, for code that is not an MCP client."""
        return [
            Content(
                each["text"] if "text" in each else base64.b64decode(each["blob"]),
                mime_type=each["mimeType"],
                uri=each["uri"],
                meta=each.get("_meta"),
            )
            for each in orjson.loads(b"{%b}" % self.members(uri, True))["contents"]
        ]


def encode(ctx: ReadContext, result: Any) -> Reading:
    """Encode the result of ``read``. None, or no contents, is not found."""
    hint = None
    if isinstance(result, Contents):
        result, hint = list(result.items), result.cache
        if not result:
            raise NotFound
    elif result is None:
        raise NotFound
    elif not (type(result) is list and result and isinstance(result[0], Content)):
        result = (result,)
    parts, size = [], 0
    for item in result:
        uri = meta = None
        mime_type = ctx.binding.mime_type
        if isinstance(item, Content):
            item, uri, meta, mime_type = item.data, item.uri, item.meta, item.mime_type or mime_type
        if isinstance(item, bytes | bytearray | memoryview):
            size += len(item)
            ctx.check_size(size)
            mime_type = mime_type or "application/octet-stream"
            body = b',"mimeType":%b,"blob":"%b"' % (orjson.dumps(mime_type), base64.b64encode(item))
        else:
            if not isinstance(item, str | Promise):
                item, mime_type = json_text(item), mime_type or "application/json"
            text = str(item)
            size += len(text) if text.isascii() else len(text.encode())
            ctx.check_size(size)
            mime_type = mime_type or "text/plain"
            body = b',"mimeType":%b,"text":%b' % (orjson.dumps(mime_type), orjson.dumps(text))
        meta_json = b',"_meta":' + json_text(dict(meta)).encode() if meta else b""
        parts.append((orjson.dumps(uri) if uri else None, body, meta_json))
    return Reading(parts, size, _PRIVATE if ctx.asked else hint or _policy(ctx))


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
