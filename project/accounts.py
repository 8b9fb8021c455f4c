"""The local account of someone whom the OpenID provider vouches for."""

import re
import secrets
import unicodedata
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import transaction

from project.models import Identity


@transaction.atomic
def account_for(claims: Mapping[str, Any]) -> User:
    """The user of these claims, made at the first login. It is never an existing local account."""
    key = {"issuer": claims["iss"], "subject": claims["sub"]}
    if identity := Identity.objects.filter(**key).first():
        user = identity.user
    else:
        user = User.objects.create_user(_free_name(claims))
        Identity.objects.create(user=user, **key)
    user.first_name = str(claims.get("given_name") or "")[:150]
    user.last_name = str(claims.get("family_name") or "")[:150]
    if claims.get("email_verified") is True:
        user.email = str(claims.get("email") or "")[:254]
    user.save(update_fields=["first_name", "last_name", "email"])
    _set_groups(user, _claim(claims, settings.OIDC_GROUPS_CLAIM))
    return user


def _free_name(claims: Mapping[str, Any]) -> str:
    wish = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = re.sub(r"[^\w.@+-]", "_", unicodedata.normalize("NFKC", wish))[:140]
    taken = User.objects.filter(username__iexact=name).exists()
    return f"{name}-{secrets.token_hex(3)}" if taken else name


def _claim(claims: Any, name: str) -> list[str]:
    """A claim's values. Its name may be a URL, or a path such as ``realm_access.roles``."""
    for key in [name] if name in claims else name.split("."):
        claims = claims.get(key) if isinstance(claims, Mapping) else None
    return [str(each) for each in (claims if isinstance(claims, list) else [claims]) if each]


def _set_groups(user: User, values: list[str]) -> None:
    """The provider decides the groups in ``OIDC_GROUPS``, and operators all others."""
    mapped = settings.OIDC_GROUPS
    held = {mapped[value] for value in values if value in mapped}
    user.groups.remove(*Group.objects.filter(name__in=set(mapped.values()) - held))
    user.groups.add(*(Group.objects.get_or_create(name=name)[0] for name in held))
