"""A connection in the catalogue file's shape."""

import re
import ssl
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Any, Literal

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from django.utils.translation import gettext as _
from pydantic import Field, StringConstraints, ValidationInfo, field_validator

from mcp_resources.models import Connection
from mcp_resources.protocol.fields import Slug, Storable, WireModel, pattern
from mcp_resources.schemas.owners import Owner

_OneLine = pattern(r"[^\x00-\x1f\x7f]*", "one line of text")
_Pem = Annotated[str, StringConstraints(strip_whitespace=True, max_length=65_536), Storable]
_Secret = Annotated[str, StringConstraints(max_length=65_536), Storable]

AUTHS = {
    "http": ("none", "password", "bearer", "header"),
    "https": ("none", "password", "bearer", "header"),
    "ftp": ("none", "password"),
    "ftps": ("none", "password"),
    "sftp": ("password", "key"),
}
# The fields that mean something only beside certain values of another.
ONLY_WITH = {
    "username": ("auth", ("password", "key")),
    "header": ("auth", ("header",)),
    "secret": ("auth", ("password", "key", "bearer", "header")),
    "passphrase": ("auth", ("key",)),
    "implicit_tls": ("scheme", ("ftps",)),
    "ca_certificate": ("scheme", ("https", "ftps")),
    "host_key": ("scheme", ("sftp",)),
}


class ConnectionSpec(WireModel):
    """A valid connection. ``secret`` and ``passphrase`` go in and never come out."""

    name: Slug
    owner: Owner = None
    scheme: Literal["http", "https", "ftp", "ftps", "sftp"]
    host: Annotated[str, StringConstraints(strip_whitespace=True, max_length=253)]
    port: Annotated[int, Field(ge=1, le=65_535)] | None = None
    path: Annotated[str, StringConstraints(max_length=1024), Storable, _OneLine] = ""
    auth: Literal["none", "password", "key", "bearer", "header"] = Field(
        default="none", validate_default=True
    )
    username: Annotated[str, StringConstraints(max_length=255), Storable, _OneLine] = Field(
        default="", validate_default=True
    )
    header: Annotated[str, pattern(r"[A-Za-z0-9_\-]{0,255}", 'a header, such as "X-API-Key"')] = (
        Field(default="", validate_default=True)
    )
    implicit_tls: bool = False
    ca_certificate: _Pem = ""
    host_key: _Pem = ""
    secret: _Secret = Field(default="", exclude=True, repr=False)
    passphrase: _Secret = Field(default="", exclude=True, repr=False)

    @classmethod
    def of(cls, connection: Connection) -> "ConnectionSpec":
        """A connection as it is now, without its secret."""
        columns = {name: getattr(connection, name) for name in COLUMNS}
        return cls.model_construct(owner=connection.owner_name, **columns)

    @field_validator(*ONLY_WITH)
    @classmethod
    def _check_relevance(cls, value: Any, info: ValidationInfo) -> Any:
        other, values = ONLY_WITH[str(info.field_name)]
        if other not in info.data:
            return value
        if value and info.data[other] not in values:
            message = _("This applies only where %(field)s is %(values)s.")
            raise ValueError(message % {"field": other, "values": " / ".join(values)})
        if not value and info.data[other] in values and info.field_name in ("username", "header"):
            raise ValueError(_("These credentials need this field."))
        return value

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str) -> str:
        with suppress(ValueError):
            return str(ip_address(host.removeprefix("[").removesuffix("]")))
        with suppress(UnicodeError):
            if re.fullmatch(r"[\w\-]+(\.[\w\-]+)*\.?", name := host.encode("idna").decode()):
                return name.lower()
        raise ValueError(_('Give only a host name or an IP address, such as "files.example.com".'))

    @field_validator("path")
    @classmethod
    def _check_path(cls, path: str, info: ValidationInfo) -> str:
        if ".." in path.split("/"):
            raise ValueError(_('A base path cannot hold "..".'))
        if info.data.get("scheme") in ("http", "https") and re.search(r"[?#\\{} ]", path):
            raise ValueError(_("Give only a path, as it is written in a URL, with no query."))
        return path

    @field_validator("auth")
    @classmethod
    def _check_auth(cls, auth: str, info: ValidationInfo) -> str:
        if auth not in (wanted := AUTHS.get(info.data.get("scheme", ""), (auth,))):
            raise ValueError(_("This scheme takes: %s.") % ", ".join(wanted))
        return auth

    @field_validator("ca_certificate")
    @classmethod
    def _check_certificate(cls, pem: str) -> str:
        pem = "\n".join(pem.removeprefix("\ufeff").splitlines())
        try:
            if pem:
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
        except (ssl.SSLError, TypeError):
            raise ValueError(_('Give it as PEM, from "-----BEGIN CERTIFICATE-----" on.')) from None
        return pem

    @field_validator("host_key")
    @classmethod
    def check_host_key(cls, key: str) -> str:
        """An OpenSSH public key without its comment, or a ``ValueError``."""
        key = " ".join(key.split()[:2])
        try:
            if key:
                load_ssh_public_key(key.encode())
        except (ValueError, UnsupportedAlgorithm):
            raise ValueError(_('Give a public key, such as "ssh-ed25519 AAAA…".')) from None
        return key

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: str, info: ValidationInfo) -> str:
        auth = info.data.get("auth")
        if auth == "password" and re.search(r"[\r\n]", secret):
            raise ValueError(_("A password is one line."))
        if auth in ("bearer", "header"):
            secret = secret.strip()
            if not (secret.isascii() and secret.isprintable()):
                raise ValueError(_("A header can hold only one line of ASCII."))
        return secret


COLUMNS = [
    name
    for name, info in ConnectionSpec.model_fields.items()
    if not (info.exclude or name == "owner")
]
"""The columns that say where a connection leads and how it signs in."""
