"""``Mcp-Session-Id``: what a handshake settled, signed so that any process accepts it."""

import secrets
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from django.core import signing
from django.core.signals import setting_changed
from django.dispatch import receiver

from mcp_resources.protocol.errors import Refusal
from mcp_resources.protocol.revisions import REVISIONS, Revision


class Session(NamedTuple):
    """A handshake over HTTP. It is no credential: each request still brings its own."""

    id: str
    revision: Revision
    capabilities: Mapping[str, Any]


def sign(
    revision: Revision, capabilities: Mapping[str, Any], user_id: str | None, slug: str | None
) -> bytes:
    """The id of a new session, good for this caller at this endpoint only."""
    fields = [secrets.token_hex(16), revision.name, capabilities]
    return _signer(user_id, slug).sign_object(fields).encode()


@lru_cache(maxsize=4096)
def unsign(header: bytes, user_id: str | None, slug: str | None) -> Session:
    """The session that an id stands for. A 404 tells a client to send ``initialize`` again."""
    try:
        id, revision, capabilities = _signer(user_id, slug).unsign_object(header.decode("latin-1"))
    except signing.BadSignature:
        raise Refusal(404, "The session is not known. Send initialize again.") from None
    return Session(id, REVISIONS[revision], capabilities)


def _signer(user_id: str | None, slug: str | None) -> signing.Signer:
    return signing.Signer(salt=f"mcp_resources.session {slug!r} {user_id!r}")


@receiver(setting_changed)
def _forget(**kwargs: Any) -> None:
    unsign.cache_clear()
