"""Convert an upstream's descriptors and contents to ``Child`` and ``Content`` values."""

import base64
from typing import Any

from pydantic import ValidationError

from mcp_resources.handlers.content import CacheHint, Child, Content, Contents
from mcp_resources.protocol.fields import OUR_META_KEY, Metadata
from mcp_resources.types.mcp.sessions import Json, invalid_reply, member
from mcp_resources.types.redaction import Redactor

_FIELDS = ("title", "description", "mimeType", "size", "icons", "annotations")


def child(descriptor: Json, uri: str) -> Child:
    """A resource or template under our URI. A field that is not valid is left out."""
    given = {name: descriptor[name] for name in _FIELDS if descriptor.get(name) is not None}
    try:
        fields = Metadata.model_validate(given, extra="ignore")
    except ValidationError as error:
        faulty = {each["loc"][0] for each in error.errors()}
        sound = {name: value for name, value in given.items() if name not in faulty}
        fields = Metadata.model_validate(sound, extra="ignore")
    return Child(
        uri,
        str(descriptor.get("name") or uri),
        title=fields.title or None,
        description=fields.description or None,
        mime_type=fields.mime_type,
        size=fields.size,
        icons=fields.icons,
        annotations=fields.annotations,
        meta=_meta(descriptor),
    )


def contents(result: Json, asked: str, prefix: str, redactor: Redactor) -> Contents:
    """The result of reading the upstream URI ``asked``."""
    given = member(result, "contents", list)
    items = [redactor.content(_content(each, asked, prefix)) for each in given]
    ttl = result.get("ttlMs")
    if type(ttl) is not int:
        return Contents(items)
    public = result.get("cacheScope") == "public"
    return Contents(items, cache=CacheHint(max(ttl, 0), "public" if public else "private"))


def _content(item: Any, asked: str, prefix: str) -> Content:
    uri, data = member(item, "uri", str), item.get("text")
    if not isinstance(data, str):
        try:
            data = base64.b64decode(item["blob"])
        except (KeyError, TypeError, ValueError):
            raise invalid_reply() from None
    return Content(
        data,
        mime_type=member(item, "mimeType", str) or None,
        uri=None if uri in (asked, "") else prefix + uri,
        meta=_meta(item),
    )


def _meta(item: Json) -> Json:
    # An upstream that runs this app puts its own tags and versions under our key.
    meta = item["_meta"] if isinstance(item.get("_meta"), dict) else {}
    return {key: value for key, value in meta.items() if key != OUR_META_KEY}
