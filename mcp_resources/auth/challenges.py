"""The HTTP headers that tell a refused caller what to do."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from django.apps import apps
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host
from django.utils.translation import gettext_lazy as _

from mcp_resources.auth import credentials
from mcp_resources.auth.origins import Headers
from mcp_resources.protocol.errors import RpcError

METADATA_PATH = "/.well-known/oauth-protected-resource"
NEEDS_HTTPS = _(
    "OAuth needs HTTPS, except on localhost. If a proxy ends TLS, set SECURE_PROXY_SSL_HEADER."
)

endpoints: set[str] = set()
"""The paths that ``with_mcp`` serves in this process, with no slash at their ends."""


def has_oauth() -> bool:
    """Whether the OAuth app is installed, so that hosts can get their own tokens."""
    return apps.is_installed("mcp_resources.oauth")


def is_confidential(request: HttpRequest) -> bool:
    """Whether the request uses TLS or a loopback host, as OAuth requires."""
    domain = split_domain_port(request.get_host())[0]
    return request.is_secure() or validate_host(domain, [".localhost", "127.0.0.1", "[::1]"])


def collection_at(route: str) -> str | None:
    """The slug in an endpoint's path: empty for the whole catalogue, and None for no endpoint."""
    for endpoint in sorted(endpoints or ["/mcp"], reverse=True):
        if found := re.fullmatch(re.escape(endpoint) + r"(?:/([-\w]+))?/?", route):
            return found[1] or ""
    return None


def advice(
    error: RpcError, headers: Mapping[bytes, bytes], scope: Mapping[str, Any] | None = None
) -> Headers:
    """The headers of an error reply. ``scope`` is that of a request to an endpoint."""
    if error.status == 401:
        fields = [b' error="invalid_token"'] if b"authorization" in headers else []
        if scope is not None and has_oauth():
            fields.append(b' resource_metadata="%s"' % _metadata_url(headers, scope))
        return ((b"www-authenticate", b"Bearer" + b",".join(fields)),)
    if error.status == 405:
        return ((b"allow", b"GET, POST, OPTIONS"),)
    if error.status == 408:
        return ((b"connection", b"close"),)
    if error.status == 429:
        return ((b"retry-after", b"%d" % error.data["retryAfter"]),)
    if error.status == 503:
        return ((b"retry-after", b"1"),)
    return ()


def _metadata_url(headers: Mapping[bytes, bytes], scope: Mapping[str, Any]) -> bytes:
    secure = credentials.is_secure(headers, scope.get("scheme") in ("https", "wss"))
    root = scope.get("root_path", "")
    path = quote(root + METADATA_PATH + scope["path"].removeprefix(root))
    # The Host has passed ALLOWED_HOSTS by now.
    return (b"https://" if secure else b"http://") + headers[b"host"] + path.encode()
