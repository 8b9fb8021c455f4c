"""OAuth grants: their scopes, their codes and tokens, and their revocation."""

import secrets
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.signals import post_delete, post_save, pre_delete
from django.utils import timezone

from mcp_resources.auth.revocation import recheck
from mcp_resources.auth.verification import CONNECT, digest
from mcp_resources.core import conf
from mcp_resources.core.access import MANAGE_SCOPE
from mcp_resources.db.changes.log import EVERYONE
from mcp_resources.db.vendors import writing
from mcp_resources.oauth.models import Grant, GroupScopes, RevokedGrant, Secret

# Not the prefix of an operator's tokens, which never reach an authentication class.
PREFIX = "mcpo_"
CODE_LIFETIME = timedelta(minutes=2)
# A host with two windows can refresh twice at once. Only one succeeds, but the grant stays.
REFRESH_GRACE = timedelta(seconds=10)


def may_connect(user: Any) -> bool:
    """Whether a user may grant anything, and keep what they granted."""
    return bool(user.is_active and user.has_perm(CONNECT))


def grantable(user: Any) -> set[str]:
    """The scopes that operators have given to a user's groups."""
    if not hasattr(user, "groups"):
        return set()
    return _scopes_of(GroupScopes.objects.filter(group__in=user.groups.all()))


def narrow(scopes: set[str], asked: str | None) -> set[str]:
    """Those of the scopes that a client asks for, or all if it names none that this site has.

    Hosts send words of their own, such as ``claudeai``, ``openid`` and ``offline_access``.
    """
    if asked and (wanted := _scopes_of(GroupScopes.objects.all()).intersection(asked.split())):
        return scopes & wanted
    return scopes


def new_secret(*args: Any) -> str:
    """A token, or a client's secret."""
    return PREFIX + secrets.token_urlsafe(32)


def find(secret: str, *kinds: str) -> Secret | None:
    """The row of a code or token that has not expired. It may be spent."""
    rows = Secret.objects.filter(kind__in=kinds, expires_at__gt=timezone.now())
    return (
        rows.select_related("grant__user", "grant__client")
        .filter(pk=digest(secret.encode()))
        .first()
    )


def create(grant: Grant, code: str) -> None:
    """Save a new grant, which lapses with its code unless that is redeemed."""
    grant.expires_at = timezone.now() + CODE_LIFETIME
    with transaction.atomic():
        grant.save()
        _store_secret(grant, Secret.Kind.CODE, code, grant.scopes, CODE_LIFETIME)


def exchange(old: Secret, access: str, refresh: str, scopes: list[str]) -> bool:
    """Spend a code or refresh token on new tokens. A second use fails, and ends the grant."""
    now, limits = timezone.now(), conf.current()
    lifetime = timedelta(seconds=limits.OAUTH_ACCESS_SECONDS)
    idle = timedelta(seconds=limits.OAUTH_REFRESH_SECONDS)
    grant = Grant.objects.filter(pk=old.grant_id)
    with transaction.atomic():
        # The grant's row first, so that a revocation cannot come between the steps.
        spent = grant.update(expires_at=now + max(idle, lifetime)) and Secret.objects.filter(
            pk=old.pk, spent_at=None
        ).update(spent_at=now)
        if spent:
            _store_secret(old.grant, Secret.Kind.ACCESS, access, scopes, lifetime)
            _store_secret(old.grant, Secret.Kind.REFRESH, refresh, old.scopes, idle)
    if not spent and (old.kind == Secret.Kind.CODE or now - (old.spent_at or now) > REFRESH_GRACE):
        revoke(grant, RevokedGrant.Cause.REUSE)
    return bool(spent)


def revoke(grants: QuerySet[Grant], cause: str = RevokedGrant.Cause.USER, *, by: str = "") -> int:
    """End grants, and record why, or the name of the user who did. Returns how many."""
    with writing():
        ended = list(grants.select_related("user", "client").select_for_update(of=["self"]))
        for grant in ended:
            RevokedGrant.objects.create(
                username=grant.user.get_username(),
                client=grant.client.name,
                client_id=grant.client.client_id,
                resource=grant.resource,
                created_at=grant.created_at,
                cause=cause,
                revoked_by=by,
            )
            grant.delete()
    return len(ended)


def connect_signals() -> None:
    """Have every process verify again the tokens that a change affects."""
    pre_delete.connect(_revoking, Grant)
    post_save.connect(_scopes_changed, GroupScopes)
    post_delete.connect(_scopes_changed, GroupScopes)


def _scopes_of(rows: QuerySet[GroupScopes]) -> set[str]:
    given = rows.values_list("scopes", flat=True)
    return {scope for scopes in given for scope in scopes} - {MANAGE_SCOPE}


def _store_secret(
    grant: Grant, kind: str, secret: str, scopes: list[str], lifetime: timedelta
) -> None:
    expires_at = timezone.now() + lifetime
    grant.secrets.create(
        digest=digest(secret.encode()), kind=kind, scopes=scopes, expires_at=expires_at
    )


def _revoking(instance: Grant, using: str, **kwargs: Any) -> None:
    # Lock its row, or a refresh could add tokens after Django has deleted the grant's others.
    now = timezone.now()
    if Grant.objects.using(using).filter(pk=instance.pk, expires_at__gt=now).update(expires_at=now):
        recheck(instance.user_id, using)


def _scopes_changed(using: str, **kwargs: Any) -> None:
    recheck(EVERYONE, using)
