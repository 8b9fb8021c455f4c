"""Issue and revoke tokens."""

import base64
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.auth.credentials import TOKEN_PREFIX
from mcp_resources.auth.verification import digest
from mcp_resources.core.access import MANAGE_SCOPE
from mcp_resources.db import changes
from mcp_resources.db.batching import batches
from mcp_resources.models import Token
from mcp_resources.schemas.access import TokenSpec
from mcp_resources.schemas.validation import validate


def issue(
    owner: Any,
    *,
    name: str = "",
    scopes: Iterable[str] = (),
    expires_at: datetime | None = None,
    user: Any,
    nonce: str = "",
) -> tuple[Token, str]:
    """A new token and its secret, which is not stored.

    A repeat of the same call with the same random ``nonce`` gives the same token.
    """
    permissions.require(user, "add", Token)
    if owner.pk != user.pk and not user.is_superuser:
        raise PermissionDenied(_("Only a superuser can issue a token for another user."))
    spec = validate(TokenSpec, {"name": name, "scopes": list(scopes)})
    if opening := set(spec.scopes) - {MANAGE_SCOPE}:
        # Otherwise anyone who may issue a token could read whatever a scope guards.
        permissions.require_for_scopes(user, opening)
    if not owner.is_active:
        raise ValidationError({"user": _("This user is not active, so the token would not work.")})
    if expires_at is not None and expires_at <= timezone.now():
        raise ValidationError({"expires_at": _("The expiry must be in the future.")})
    fields = {"name": spec.name, "scopes": sorted(set(spec.scopes)), "expires_at": expires_at}
    call = repr((nonce or secrets.token_hex(32), user.pk, owner.pk, fields))
    derived = salted_hmac("mcp_resources.tokens", call, algorithm="sha256").digest()
    secret = TOKEN_PREFIX + base64.urlsafe_b64encode(derived).decode().rstrip("=")
    token, _created = Token.objects.get_or_create(
        digest=digest(secret.encode()), defaults={"user": owner, "prefix": secret[:10], **fields}
    )
    return token, secret


def revoke(tokens: Iterable[Token], *, user: Any) -> list[Token]:
    """Revoke tokens, in every process within a second. Returns those that were not revoked yet."""
    revoked = [token for token in tokens if token.revoked_at is None]
    permissions.require(user, "change", *revoked)
    now, name = timezone.now(), user.get_username()
    with changes.recording() as touched:
        for batch in batches(token.pk for token in revoked):
            unrevoked = Token.objects.filter(pk__in=batch, revoked_at=None)
            unrevoked.update(revoked_at=now, revoked_by=name)
        touched[changes.Kind.USER].update(str(token.user_id) for token in revoked)
    for token in revoked:
        token.revoked_at, token.revoked_by = now, name
    return revoked
