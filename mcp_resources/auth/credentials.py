"""What a caller presents, in a form that can be checked again later."""

from collections.abc import Mapping
from typing import NamedTuple

from django.conf import settings

from mcp_resources.core import conf

TOKEN_PREFIX = "mcp_"
_BEARER = b"bearer " + TOKEN_PREFIX.encode()

authentication_classes: list[str] = []
"""DRF authentication classes that an app adds, tried before ``AUTHENTICATION_CLASSES``."""


class TokenCredential(NamedTuple):
    """A bearer token that this app issued."""

    secret: bytes

    def __repr__(self) -> str:
        return "TokenCredential(…)"


class SiteCredential(NamedTuple):
    """Headers for the site's authentication classes."""

    headers: tuple[tuple[bytes, bytes], ...]
    secure: bool

    def __repr__(self) -> str:
        return "SiteCredential(…)"


class UserCredential(NamedTuple):
    """A user named on the command line, which is trusted without a secret."""

    user_id: str
    scopes: frozenset[str]


Credential = TokenCredential | SiteCredential | UserCredential


def credential_headers() -> list[bytes]:
    """The names of the headers that can hold a credential."""
    further = (name.lower().encode() for name in conf.current().AUTHENTICATION_HEADERS)
    return [b"authorization", b"cookie", *further]


def identify(
    headers: Mapping[bytes, bytes], secure: bool
) -> TokenCredential | SiteCredential | None:
    """The credential in a request's headers, whose names are in lower case, or None."""
    authorization = headers.get(b"authorization")
    if authorization is not None and authorization[: len(_BEARER)].lower() == _BEARER:
        return TokenCredential(authorization[len(b"bearer ") :])
    if authorization is None and not conf.current().AUTHENTICATION_CLASSES:
        return None
    found = [(name, headers[name]) for name in credential_headers() if name in headers]
    if not found:
        return None
    return SiteCredential(
        (*found, (b"host", headers.get(b"host", b""))), is_secure(headers, secure)
    )


def is_secure(headers: Mapping[bytes, bytes], secure: bool) -> bool:
    """Whether the client used TLS: as the site's proxy says, or else as the connection does."""
    if proxy_header := settings.SECURE_PROXY_SSL_HEADER:
        name = proxy_header[0].removeprefix("HTTP_").replace("_", "-").lower().encode()
        if name in headers:
            return headers[name].split(b",")[0].strip() == proxy_header[1].encode()
    return secure
