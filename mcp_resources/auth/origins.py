"""The Host and Origin checks, and CORS."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.http.request import split_domain_port, validate_host

from mcp_resources.core import conf
from mcp_resources.protocol.errors import Refusal

Headers = tuple[tuple[bytes, bytes], ...]


def check(headers: Mapping[bytes, bytes]) -> Headers:
    """Refuse a foreign ``Host`` or ``Origin``, or else return the reply's CORS headers."""
    return _check(headers.get(b"host", b""), headers.get(b"origin"))


@lru_cache(maxsize=256)
def _check(host: bytes, origin: bytes | None) -> Headers:
    name = host.decode("latin-1").lower()
    allowed = settings.ALLOWED_HOSTS
    if settings.DEBUG and not allowed:
        allowed = [".localhost", "127.0.0.1", "[::1]"]
    domain, _ = split_domain_port(name)
    if not domain or not validate_host(domain, allowed):
        raise Refusal(400, f"The Host {name[:255]!r} is not in this site's ALLOWED_HOSTS.")
    if origin is None:
        return ()
    page = origin.decode("latin-1").lower()
    # A proxy that ends TLS may hide the scheme, so the site's own origin has either.
    own = (f"http://{name}", f"https://{name}")
    listed = (each.lower().rstrip("/") for each in conf.current().ALLOWED_ORIGINS)
    if page not in (*own, *listed):
        raise Refusal(403, f"The Origin {page[:255]!r} is not in MCP_RESOURCES['ALLOWED_ORIGINS'].")
    return (
        (b"access-control-allow-origin", origin),
        (b"access-control-expose-headers", b"Mcp-Session-Id, Retry-After, WWW-Authenticate"),
        (b"vary", b"Origin"),
    )


def preflight(headers: Mapping[bytes, bytes]) -> Headers:
    """What the reply to ``OPTIONS`` adds to the headers from ``check``."""
    return (
        (b"access-control-allow-methods", b"GET, POST, DELETE"),
        # Tools name headers of their own, so there is no fixed list.
        (b"access-control-allow-headers", headers.get(b"access-control-request-headers", b"")),
        (b"access-control-max-age", b"600"),
    )


@receiver(setting_changed)
def _forget(**kwargs: Any) -> None:
    _check.cache_clear()
