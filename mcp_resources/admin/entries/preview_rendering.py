"""Content as a person would view it. Nothing in it can run, or load from another host."""

import base64
import csv
import io
import json
from contextlib import suppress
from itertools import islice
from typing import Any

from markdown_it import MarkdownIt

from mcp_resources.core import media
from mcp_resources.core.conf import MIB
from mcp_resources.core.exceptions import AmbiguousEncoding
from mcp_resources.handlers.content import Content

MAX_CHARACTERS = 200_000
MAX_IMAGE_BYTES = 8 * MIB
MAX_ROWS = 200

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_NO_REQUESTS = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
)


def present(content: Content) -> dict[str, Any]:
    """The context of ``content.html`` for one content."""
    data, mime_type = content.data, media.base_mime_type(content.mime_type)
    raw = content.original or (data.encode() if isinstance(data, str) else data)
    shown: dict[str, Any] = {"uri": content.uri, "mime_type": content.mime_type, "size": len(raw)}
    if mime_type.startswith("image/") and len(raw) <= MAX_IMAGE_BYTES:
        shown["image"] = f"data:{mime_type};base64,{base64.b64encode(raw).decode()}"
    if isinstance(data, str):
        text = data[:MAX_CHARACTERS]
        shown |= {"is_text": True, "text": text, "is_cut": len(text) < len(data)}
        with suppress(ValueError, RecursionError, csv.Error):
            shown |= _formatted(text, mime_type)
    elif isinstance(data, bytes) and media.is_text(mime_type):
        try:
            media.read_text(data, media.charset(content.mime_type))
        except AmbiguousEncoding as error:
            shown["problem"] = str(error)
    return shown


def _formatted(text: str, mime_type: str) -> dict[str, Any]:
    if mime_type == "text/markdown":
        return {"markdown": _MARKDOWN.render(text)}
    if mime_type == "text/html":
        return {"page": _NO_REQUESTS + text}
    if mime_type == "text/csv":
        rows = list(islice(csv.reader(io.StringIO(text, newline="")), MAX_ROWS + 1))
        return {"rows": rows} if len(rows) <= MAX_ROWS else {}
    if mime_type.endswith(("/json", "+json")):
        pretty = json.dumps(json.loads(text), indent=2, ensure_ascii=False)
        # JSON can spell half an emoji, which no page can carry. Its Python escape is JSON's too.
        return {"json": pretty.encode(errors="backslashreplace").decode()}
    return {}
