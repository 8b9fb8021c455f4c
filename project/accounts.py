"""The local account of a user who signs in through the OpenID provider."""

import re
import secrets
import unicodedata
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from mcp_resources.auth import named_groups
from project.models import Identity

_SOURCE = "OIDC_GROUPS"


@transaction.atomic
def account_for(claims: Mapping[str, Any], refresh_token: str | None) -> User:
    """The user of these claims, made at the first login. It is never an existing local account."""
    key = {"issuer": claims["iss"], "subject": claims["sub"]}
    identity = Identity.objects.filter(**key).first() or Identity.objects.create(
        user=User.objects.create_user(_free_name(claims)), **key
    )
    if refresh_token:
        identity.refresh_token = refresh_token
        identity.save(update_fields=["sealed_refresh_token"])
    user = identity.user
    user.first_name = str(claims.get("given_name") or "")[:150]
    user.last_name = str(claims.get("family_name") or "")[:150]
    if claims.get("email_verified") is True:
        user.email = str(claims.get("email") or "")[:254]
    user.save(update_fields=["first_name", "last_name", "email"])
    confirm(identity, claims)
    return user


@transaction.atomic
def confirm(identity: Identity, claims: Mapping[str, Any]) -> None:
    """Record that the provider has just confirmed a user, and apply the groups in its claims."""
    Identity.objects.filter(pk=identity.pk).update(confirmed_at=timezone.now())
    _set_groups(identity.user, _claim(claims, settings.OIDC_GROUPS_CLAIM))


def determines_groups(user: User, claims: Mapping[str, Any]) -> bool:
    """Whether these claims list groups, or the user has none that the provider could take away."""
    listed = _claim(claims, settings.OIDC_GROUPS_CLAIM)
    return bool(listed) or not user.groups.filter(pk__in=_mapped_groups()).exists()


def declare_groups() -> list[str]:
    """Tie the names in ``OIDC_GROUPS`` to their groups. Returns a line for each renamed one."""
    return named_groups.declare(_SOURCE, set(settings.OIDC_GROUPS.values()))


def _free_name(claims: Mapping[str, Any]) -> str:
    preferred = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = re.sub(r"[^\w.@+-]", "_", unicodedata.normalize("NFKC", preferred))[:140]
    taken = User.objects.filter(username__iexact=name).exists()
    return f"{name}-{secrets.token_hex(3)}" if taken else name


def _claim(claims: Any, name: str) -> list[str]:
    """A claim's values. Its name may be a URL, or a path such as ``realm_access.roles``."""
    for key in [name] if name in claims else name.split("."):
        claims = claims.get(key) if isinstance(claims, Mapping) else None
    return [str(each) for each in (claims if isinstance(claims, list) else [claims]) if each]


def _set_groups(user: User, values: list[str]) -> None:
    """The provider decides the groups in ``OIDC_GROUPS``, and operators all others."""
    declare_groups()
    names = {settings.OIDC_GROUPS[value] for value in values if value in settings.OIDC_GROUPS}
    held = set(named_groups.resolve(_SOURCE, names, create=True).values())
    present = set(user.groups.values_list("pk", flat=True))
    if lost := (present & _mapped_groups()) - held:
        user.groups.remove(*lost)
    if gained := held - present:
        user.groups.add(*gained)


def _mapped_groups() -> set[int]:
    return set(named_groups.resolve(_SOURCE, set(settings.OIDC_GROUPS.values())).values())
