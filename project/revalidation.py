"""Refuse a user whom the OpenID provider has not confirmed in the last day.

A login confirms a user, and so does a refresh of the provider's token. Nothing is revoked when
trust lapses, so the next confirmation brings their hosts and tokens back.
"""

import logging
import time
from collections.abc import Callable, Collection
from concurrent import futures
from datetime import timedelta
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import AnonymousUser, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from mcp_resources.core import threads
from mcp_resources.protocol.errors import Refusal
from project import accounts, provider
from project.models import Identity

logger = logging.getLogger(__name__)

TRUSTED_FOR = timedelta(hours=23)
REVALIDATE_AFTER = timedelta(hours=1)
# Longer than an exchange takes, since a provider may let a refresh token be used only once.
RETRY_AFTER = timedelta(minutes=1)
WAIT_SECONDS = 3
POLL_SECONDS = 0.1


def refusals(users: Collection[Any]) -> dict[Any, Refusal]:
    """Why each user whose trust has lapsed is refused, by primary key."""
    now = timezone.now()
    # An authentication class may give a user that is no row of ours.
    ids = [user.pk for user in users if isinstance(user, User) and not user.has_usable_password()]
    due = Identity.objects.filter(user__in=ids, confirmed_at__lte=now - REVALIDATE_AFTER)
    if not (identities := list(due)):
        return {}
    # Only a caller who would otherwise be refused waits for the provider.
    awaited, deadline = [], time.monotonic() + WAIT_SECONDS
    for identity in identities:
        if _can_revalidate(identity) and identity.asked_at <= now - RETRY_AFTER:
            asking = threads.pool("provider", 8).submit(_revalidate, identity)
            if identity.confirmed_at <= now - TRUSTED_FOR:
                awaited.append(asking)
    futures.wait(awaited, WAIT_SECONDS)
    lapsed = due.filter(confirmed_at__lte=now - TRUSTED_FOR)
    # Another request, perhaps in another process, may be asking the provider just now.
    asked = lapsed.filter(asked_at__gt=now - timedelta(seconds=WAIT_SECONDS))
    while time.monotonic() < deadline and any(map(_can_revalidate, asked.all())):
        time.sleep(POLL_SECONDS)
    return {identity.user_id: _refusal(identity) for identity in lapsed}


def middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Signs out a user whose trust has lapsed. An outage only suspends their session."""

    def respond(request: HttpRequest) -> HttpResponse:
        # The cookie first, or pages that need no login would start to vary by it.
        has_session = settings.SESSION_COOKIE_NAME in request.COOKIES
        if has_session and request.user.is_authenticated:
            for refusal in refusals([request.user]).values():
                if refusal.status == 401:
                    auth.logout(request)
                request.user = AnonymousUser()
        return get_response(request)

    return respond


def _can_revalidate(identity: Identity) -> bool:
    # A token of an earlier provider must not be sent to the present one.
    is_ours = identity.issuer.rstrip("/") == settings.OIDC_ISSUER.rstrip("/")
    return is_ours and bool(identity.sealed_refresh_token)


def _refusal(identity: Identity) -> Refusal:
    if _can_revalidate(identity):
        return Refusal(503, "The sign-in provider has not confirmed this account yet. Try again.")
    return Refusal(401, "Sign in to this site again, and these credentials will work as before.")


def _unchanged(identity: Identity) -> QuerySet[Identity]:
    """Its row, unless a login or another process has confirmed it since it was loaded."""
    return Identity.objects.filter(pk=identity.pk, confirmed_at=identity.confirmed_at)


@sensitive_variables()
def _revalidate(identity: Identity) -> None:
    # Of all the threads and processes that saw this row, one gets to use its token.
    if not _unchanged(identity).filter(asked_at=identity.asked_at).update(asked_at=timezone.now()):
        return
    try:
        claims = _refresh(identity)
    except InvalidToken:
        claims = None
    except provider.errors() as error:
        if getattr(error, "error", None) != "invalid_grant":
            logger.warning("The provider could not confirm %s: %r", identity, str(error))
            return
        # The user is gone, or the token is too old. Only a login can tell which.
        claims = None
    if claims is None:
        _unchanged(identity).update(sealed_refresh_token="")
    else:
        accounts.confirm(identity, claims)


def _refresh(identity: Identity) -> dict[str, Any] | None:
    """The user's present claims, or None if the provider's answer leaves their groups open."""
    client = provider.client()
    token = client.fetch_access_token(
        grant_type="refresh_token", refresh_token=identity.refresh_token
    )
    if rotated := token.get("refresh_token"):
        # At once: the old one may be spent, whatever fails next.
        identity.refresh_token = rotated
        _unchanged(identity).update(sealed_refresh_token=identity.sealed_refresh_token)
    verified = client.parse_id_token(token, None, provider.audience())
    token["userinfo"] = verified or {"sub": identity.subject}
    claims = provider.claims_of(token)
    if claims["sub"] != identity.subject:
        raise ValueError("The provider answered for another subject.")
    # Without a new ID token, a missing claim may be one that only ID tokens carry.
    return claims if verified or accounts.determines_groups(identity.user, claims) else None
