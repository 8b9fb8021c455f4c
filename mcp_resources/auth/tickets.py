"""Single-use tickets, which replace a credential in a websocket handshake."""

import secrets
from datetime import timedelta

import orjson
from cryptography.fernet import Fernet
from django.utils import timezone

from mcp_resources.auth.credentials import Credential, SiteCredential, TokenCredential
from mcp_resources.auth.verification import digest
from mcp_resources.models import Ticket
from mcp_resources.protocol.errors import Refusal

LIFETIME = timedelta(seconds=60)


def issue(credential: TokenCredential | SiteCredential) -> str:
    """A ticket for a credential.

    The socket needs the credential itself, so that it closes when that ends. The credential is
    stored encrypted with the ticket as its key, so the table alone reveals nothing.
    """
    ticket = secrets.token_urlsafe(32)
    plain = orjson.dumps(list(credential), default=lambda raw: raw.decode("latin-1"))
    Ticket.objects.create(
        digest=digest(ticket.encode()),
        sealed=Fernet(ticket + "=").encrypt(plain).decode(),
        expires_at=timezone.now() + LIFETIME,
    )
    return ticket


def redeem(ticket: str) -> Credential:
    """Use a ticket up, and return its credential. Raises ``Refusal``."""
    rows = Ticket.objects.filter(pk=digest(ticket.encode()), expires_at__gt=timezone.now())
    sealed = rows.values_list("sealed", flat=True).first()
    # Of two processes that both found it, only one deletes it.
    if sealed is None or not rows.delete()[0]:
        raise Refusal(401, "The ticket is not valid: it works once, within 60 seconds.")
    match orjson.loads(Fernet(ticket + "=").decrypt(sealed)):
        case [headers, secure]:
            pairs = ((name.encode("latin-1"), value.encode("latin-1")) for name, value in headers)
            return SiteCredential(tuple(pairs), secure)
        case fields:
            return TokenCredential(fields[0].encode("latin-1"))
