"""What the types that reach a server through a connection have in common."""

import base64
import hashlib
import ssl
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, ClassVar

import orjson
from cryptography.fernet import InvalidToken
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from mcp_resources.core import crypto
from mcp_resources.core.exceptions import InvalidConfig, ReadError
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import Choices
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Connection

USE = "mcp_resources.use_connection"

_PURPOSE = "connections"
_PORTS = {"http": 80, "https": 443, "ftp": 21, "ftps": 21, "sftp": 22}
_IMPLICIT_FTPS_PORT = 990

_unsaved: ContextVar[dict[str, Connection] | None] = ContextVar("unsaved_connections", default=None)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A connection with its secret decrypted. It compares by value, so pools use it as a key."""

    name: str
    scheme: str
    host: str
    port: int
    path: str
    url: str
    auth: str
    username: str
    header: str
    implicit_tls: bool
    ca_certificate: str = field(repr=False)
    host_key: str = field(repr=False)
    secret: str = field(repr=False)
    passphrase: str = field(repr=False)

    @classmethod
    @sensitive_variables()
    def of(cls, row: Connection) -> "Endpoint":
        """Raises ``ReadError`` if the secret is missing or cannot be decrypted."""
        if row.lacks_secret:
            raise ReadError(_('The connection "%s" needs its secret.') % row.name)
        port = row.port or (_IMPLICIT_FTPS_PORT if row.implicit_tls else _PORTS[row.scheme])
        return cls(
            *(row.name, str(row.scheme), row.host, port, row.path, row.url, str(row.auth)),
            *(row.username, row.header, row.implicit_tls, row.ca_certificate, row.host_key),
            *decrypt_secret(row),
        )

    @property
    def ssl_context(self) -> ssl.SSLContext:
        """Verifies the server, by the connection's own CA if it has one. Do not change it."""
        return _ssl_context(self.ca_certificate)

    def with_wrong_credentials(self) -> "Endpoint":
        """For testing that bad credentials fail. The user differs too, so no account is locked."""
        return replace(self, username="connection-test", secret="connection-test")


class Unverified(ReadError):
    """A test reached the server, whose answer does not show that the connection is right."""


class UnconfirmedHostKey(ReadError):
    """A server showed a key that the connection does not hold. ``key`` is that key."""

    def __init__(self, message: str, key: str) -> None:
        super().__init__(message)
        self.key = key


class ConnectionHandler(ResourceHandler):
    """A type whose config has a ``connection``. Its calls get an ``Endpoint`` as ``ctx.loaded``."""

    schemes: ClassVar[tuple[str, ...]] = ()
    references = {"connection": (Connection, "name")}

    def test(self, endpoint: Endpoint, timeout: float) -> Any:
        """Sign in without a pooled session, and return a sentence that reports the result.

        Raise ``ReadError`` if it fails, and ``Unverified`` if the answer proves nothing.
        """
        raise NotImplementedError

    def recognises(self, connection: Connection) -> bool:
        """Whether a connection that no entry uses yet appears to be meant for this type."""
        return False

    def permissions(self, config: Any) -> Iterable[str]:
        return [USE] if config.connection else []

    def check(self, definition: Definition) -> None:
        try:
            self.load(definition.config)
        except ReadError as error:
            raise InvalidConfig(str(error), "connection") from None

    def load(self, config: Any) -> Any:
        if not config.connection:
            return None
        row = (_unsaved.get() or {}).get(config.connection)
        if (row := row or Connection.objects.filter(name=config.connection).first()) is None:
            raise ReadError(_('There is no connection "%s".') % config.connection)
        if row.scheme not in self.schemes:
            message = _('The connection "%(name)s" is %(scheme)s, and this type needs %(wanted)s.')
            wanted = " / ".join(self.schemes)
            raise ReadError(message % {"name": row.name, "scheme": row.scheme, "wanted": wanted})
        return Endpoint.of(row)

    def back_end(self, config: Any) -> Hashable:
        return config.connection or None


def named(*schemes: str) -> Choices:
    """Offers these schemes' connections: ``connection: Annotated[str, named("sftp")]``."""
    rows = Connection.objects.filter(scheme__in=schemes)
    return Choices(lambda: [(row.name, f"{row.name} ({row.url})") for row in rows.all()])


@contextmanager
def override_connections(rows: Iterable[Connection]) -> Iterator[None]:
    """Let an import's checks and trial reads use connections that it has not written yet.

    They cannot be an argument: a handler's ``check`` and ``load`` have public signatures.
    """
    token = _unsaved.set({row.name: row for row in rows})
    try:
        yield
    finally:
        _unsaved.reset(token)


@sensitive_variables()
def encrypt_secret(secret: str, passphrase: str) -> str:
    """The value of a connection's ``sealed`` column."""
    return crypto.cipher(_PURPOSE).encrypt(orjson.dumps([secret, passphrase])).decode()


@sensitive_variables()
def decrypt_secret(row: Connection) -> tuple[str, str]:
    """A connection's secret and passphrase."""
    if not row.sealed:
        return "", ""
    try:
        secret, passphrase = orjson.loads(crypto.cipher(_PURPOSE).decrypt(row.sealed))
    except InvalidToken:
        message = _(
            'The secret of the connection "%s" was encrypted under another SECRET_KEY. '
            "Enter it again, or put the old key in SECRET_KEY_FALLBACKS."
        )
        raise ReadError(message % row.name) from None
    return secret, passphrase


def fingerprint(host_key: str) -> str:
    """A public key's fingerprint, as ``ssh-keygen -l`` shows it."""
    digest = hashlib.sha256(base64.b64decode(host_key.split()[1])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


@lru_cache(maxsize=64)
def _ssl_context(ca_certificate: str) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=ca_certificate or None)
