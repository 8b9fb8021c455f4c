"""Resource indicators (RFC 8707): which endpoint a grant is for."""

from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from django.http import HttpRequest
from django.urls import get_script_prefix

from mcp_resources.auth import challenges


class Audience(NamedTuple):
    """An endpoint's canonical URL, and its collection's slug if it has one."""

    url: str
    collection: str


def resolve(resource: str | None, request: HttpRequest) -> Audience | None:
    """The endpoint of this site that a client names, or None if it names something else."""
    prefix = get_script_prefix().rstrip("/")
    if resource is None:
        # Clients of the first revisions name none. This server issues tokens for no other.
        path = getattr(request, "scope", {}).get("mcp_path", "/mcp")
        resource = request.build_absolute_uri(prefix + path)
    if not is_same_origin(resource, request) or "?" in resource or "#" in resource:
        return None
    path = urlsplit(resource).path.removesuffix("/")
    route = unquote(path).removeprefix(prefix)
    if not path.startswith(prefix) or (slug := challenges.collection_at(route)) is None:
        return None
    return Audience(_origin(resource) + path, slug)


def is_same_origin(url: str, request: HttpRequest) -> bool:
    """Whether a URL has the scheme, host and port that a request was sent to."""
    try:
        return _origin(url) == _origin(request.build_absolute_uri("/"))
    except ValueError:
        return False


def _origin(url: str) -> str:
    parts = urlsplit(url)
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(default_port)}"
