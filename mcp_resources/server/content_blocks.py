"""The content blocks of a tool's result or a prompt's message."""

import base64
import hashlib
from collections.abc import Iterable
from typing import Any

import orjson
from django.utils.functional import Promise

from mcp_resources.catalogue.encoding import describe, json_text
from mcp_resources.handlers.content import Child, Content
from mcp_resources.handlers.context import Context
from mcp_resources.protocol.revisions import Revision

Block = dict[str, Any]


def plain(value: Any) -> Any:
    """A value as dicts, lists, text and numbers."""
    return orjson.loads(json_text(value))


def encode(ctx: Context, items: Iterable[Any]) -> list[Block]:
    """Each item as the newest revision has it, within the limit on content."""
    blocks, size = [], 0
    for item in items:
        if isinstance(item, Child):
            blocks.append({"type": "resource_link", **orjson.loads(describe(item))})
            continue
        content = item if isinstance(item, Content) else Content(item)
        data, mime_type = content.data, content.mime_type
        if isinstance(data, bytes | bytearray | memoryview):
            size += len(data)
            ctx.check_size(size)
            body = {"blob": base64.b64encode(data).decode()}
            mime_type = mime_type or "application/octet-stream"
        else:
            if not isinstance(data, str | Promise):
                data, mime_type = json_text(data), mime_type or "application/json"
            body = {"text": str(data)}
            size += len(body["text"].encode())
            ctx.check_size(size)
        block = _block(body, mime_type or "text/plain", content.uri)
        blocks.append(block | {"_meta": plain(dict(content.meta))} if content.meta else block)
    return blocks


def for_revision(block: Block, revision: Revision) -> Block:
    """A block as the nearest kind that a revision has."""
    if block["type"] == "resource_link" and not revision.has("resource_link"):
        return {"type": "text", "text": f"{block.get('title') or block['name']}: {block['uri']}"}
    if block["type"] == "audio" and not revision.has("audio"):
        return _embedded({"blob": block["data"]}, block["mimeType"], None)
    return revision.trim(block)


def _block(body: dict[str, str], mime_type: str, uri: str | None) -> Block:
    kind = mime_type.partition("/")[0].lower()
    if uri is None and "text" in body:
        return {"type": "text", **body}
    if uri is None and kind in ("image", "audio"):
        return {"type": kind, "data": body["blob"], "mimeType": mime_type}
    return _embedded(body, mime_type, uri)


def _embedded(body: dict[str, str], mime_type: str, uri: str | None) -> Block:
    if uri is None:
        # A resource needs a URI, and RFC 6920 names bytes by their hash.
        digest = hashlib.sha256(base64.b64decode(body["blob"])).digest()
        uri = "ni:///sha-256;" + base64.urlsafe_b64encode(digest).decode().rstrip("=")
    return {"type": "resource", "resource": {"uri": uri, "mimeType": mime_type, **body}}
