"""What the built-in tools' results share: their size, and the page that they cite."""

from bisect import bisect_right
from collections.abc import Callable
from urllib.parse import urlencode, urljoin

import orjson
from django.urls import NoReverseMatch, reverse

from mcp_resources.auth import credentials
from mcp_resources.core import conf
from mcp_resources.handlers.content import ToolResult
from mcp_resources.server.clients.base import Request

# An upper bound on the characters that JSON-RPC adds to a result.
_ENVELOPE = 400


def fit(most: int, build: Callable[[int], ToolResult], room: int | None = None) -> ToolResult:
    """The result with as many items as fit in ``room`` or ``MAX_TOOL_CHARACTERS``: one or more."""
    room = room or conf.current().MAX_TOOL_CHARACTERS
    full = build(most)
    if most == 0 or size(full) <= room:
        return full
    return build(max(1, bisect_right(range(1, most), room, key=lambda n: size(build(n)))))


def site(request: Request) -> str:
    """The scheme and host that the client called. Over stdio it is empty."""
    scheme = "https" if credentials.is_secure(request.headers, request.client.secure) else "http"
    host = request.headers.get(b"host")
    return f"{scheme}://{host.decode('latin-1')}" if host else ""


def url(site: str, uri: str, own: str | None = None) -> str:
    """The page to cite: a resource's ``own``, or else ours. With no web site in reach, its URI."""
    if own or not site:
        return urljoin(site, own) if own else uri
    try:
        path = reverse("mcp_resources:document")
    except NoReverseMatch:
        return uri
    return f"{site}{path}?{urlencode({'id': uri}, safe=':/')}"


def size(result: ToolResult) -> int:
    """The characters of the reply that holds a result, at most."""
    # Structured content goes out twice: as itself, and as text for hosts that ignore it.
    structured = orjson.dumps(result.structured).decode()
    return _ENVELOPE + len(structured) + len(orjson.dumps(structured).decode())
