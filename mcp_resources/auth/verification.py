"""Check credentials against the database."""

import hashlib
import io
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpResponse
from django.utils.module_loading import import_string

from mcp_resources.auth import credentials
from mcp_resources.auth.credentials import (
    Credential,
    SiteCredential,
    TokenCredential,
    UserCredential,
)
from mcp_resources.core import conf, threads
from mcp_resources.core.access import ANONYMOUS, Principal
from mcp_resources.models import Token
from mcp_resources.protocol.errors import Refusal

logger = logging.getLogger(__name__)

CONNECT = "mcp_resources.connect"

account_checks: list[Callable[[Collection[Any]], Mapping[Any, Refusal]]] = []
"""Checks that an app adds. Each takes active users, and refuses some by primary key."""


@dataclass(frozen=True)
class Authorization:
    """Return one as ``request.auth`` from an authentication class, to give scopes or an expiry."""

    scopes: Collection[str] = ()
    expires_at: datetime | None = None
    collection: str | None = None
    """The slug of the only endpoint at which the credential is good."""
    credential: str = ""
    """What identifies the credential in the audit trail. Never give the secret."""
    client: str = ""
    """Its name there."""


class Verified(NamedTuple):
    """A valid credential's principal. It is valid until ``expires_at`` if that is set."""

    principal: Principal
    expires_at: datetime | None = None
    collection: str | None = None


def digest(secret: bytes) -> str:
    """The stored SHA-256 of a token or ticket. They are random, so a fast hash is enough."""
    return hashlib.sha256(secret).hexdigest()


def no_credentials() -> Refusal:
    """The answer to a caller who presents nothing."""
    return Refusal(401, 'This server needs credentials: send "Authorization: Bearer <token>".')


def verify(presented: Collection[Credential]) -> dict[Credential, Verified | Refusal]:
    """The outcome of each credential. Any number of tokens costs two queries."""
    digests = {digest(each.secret): each for each in presented if isinstance(each, TokenCredential)}
    tokens = {
        digests[token.digest]: token
        for token in Token.objects.filter(digest__in=digests).select_related("user")
    }
    outcomes: dict[Credential, Verified | Refusal] = {}
    accepted: dict[Credential, tuple[Any, Authorization]] = {}
    for credential in presented:
        try:
            if isinstance(credential, TokenCredential):
                user, authorization = _token(tokens.get(credential))
            elif isinstance(credential, UserCredential):
                user = get_user_model()._default_manager.filter(pk=credential.user_id).first()
                authorization = Authorization(credential.scopes)
            elif (signed_in := _sign_in(credential)) is not None:
                user, authorization = signed_in
            else:
                outcomes[credential] = Verified(ANONYMOUS)
                continue
            if user is None or not user.is_active:
                raise Refusal(401, "The account behind these credentials is not active.")
            if authorization.expires_at and authorization.expires_at.timestamp() <= time.time():
                raise Refusal(401, "The credentials expired.")
            accepted[credential] = (user, authorization)
        except Refusal as refusal:
            outcomes[credential] = refusal
        except threads.DATABASE_ERRORS:
            raise
        except Exception:
            # The others in the batch still need their outcomes: one may be a revoked token.
            logger.exception("An authentication class failed.")
            outcomes[credential] = Refusal(503, "The credentials could not be checked. Try again.")
    # Before the groups are read, since a check may bring them up to date.
    refused = refused_accounts(
        [
            user
            for credential, (user, _) in accepted.items()
            if not isinstance(credential, UserCredential)
        ]
    )
    groups = _groups(user for user, _ in accepted.values())
    for credential, (user, authorization) in accepted.items():
        if user.pk in refused:
            outcomes[credential] = refused[user.pk]
            continue
        principal = _principal(user, groups[user.pk], authorization)
        outcomes[credential] = Verified(
            principal, authorization.expires_at, authorization.collection
        )
    return outcomes


def refused_accounts(users: Collection[Any]) -> dict[Any, Refusal]:
    """The refusal for each user that one of ``account_checks`` rejects, by primary key."""
    return {pk: refusal for check in account_checks for pk, refusal in check(users).items()}


def principal_of(user: Any, scopes: Iterable[str] = ()) -> Principal:
    """The principal of a user with these scopes. No user, or an inactive one, is anonymous."""
    if user is None or not user.is_authenticated or not user.is_active:
        return ANONYMOUS
    return _principal(user, _groups([user])[user.pk], Authorization(tuple(scopes)))


def _principal(user: Any, groups: Iterable[int], held: Authorization) -> Principal:
    identity = (str(user.pk), user.get_username(), frozenset(groups), frozenset(held.scopes))
    return Principal(*identity, user, held.credential, held.client)


def _groups(users: Iterable[Any]) -> defaultdict[Any, set[int]]:
    groups: defaultdict[Any, set[int]] = defaultdict(set)
    model = get_user_model()
    if hasattr(model, "groups"):
        members = model._default_manager.filter(pk__in={user.pk for user in users})
        for user_id, group_id in members.values_list("pk", "groups"):
            if group_id is not None:
                groups[user_id].add(group_id)
    return groups


def _token(token: Token | None) -> tuple[Any, Authorization]:
    if token is None:
        raise Refusal(401, "The token is not valid.")
    if not token.is_valid:
        raise Refusal(401, "The token was revoked." if token.revoked_at else "The token expired.")
    return token.user, Authorization(
        token.scopes, token.expires_at, credential=token.prefix, client=token.name
    )


def _sign_in(credential: SiteCredential) -> tuple[Any, Authorization] | None:
    from rest_framework.exceptions import APIException
    from rest_framework.request import Request

    paths = (*credentials.authentication_classes, *conf.current().AUTHENTICATION_CLASSES)
    request = Request(
        _request(credential), authenticators=[import_string(path)() for path in paths]
    )
    try:
        recognised = request.successful_authenticator is not None
    except APIException as error:
        raise Refusal(401, f"The credentials were refused: {error.detail}") from None
    # A browser sends its cookies unasked, so they alone are not a claim to be someone.
    claimed = any(name not in (b"cookie", b"host") for name, _ in credential.headers)
    user: Any = request.user
    if not recognised or user is None or not user.is_authenticated:
        if claimed:
            raise Refusal(401, "The token is not valid.")
        return None
    if user.is_active and not user.has_perm(CONNECT):
        if not claimed and conf.current().ALLOW_ANONYMOUS:
            return None
        raise Refusal(403, f"This account lacks the permission {CONNECT}. Ask an operator for it.")
    return user, request.auth if isinstance(request.auth, Authorization) else Authorization()


def _request(credential: SiteCredential) -> ASGIRequest:
    # A GET, because the Origin check has already done the work of a CSRF token.
    scheme = "https" if credential.secure else "http"
    scope = {"method": "GET", "path": "/", "scheme": scheme, "headers": credential.headers}
    request = ASGIRequest(scope, io.BytesIO())
    if apps.is_installed("django.contrib.sessions"):
        from django.contrib.auth.middleware import AuthenticationMiddleware
        from django.contrib.sessions.middleware import SessionMiddleware

        for middleware in (SessionMiddleware, AuthenticationMiddleware):
            middleware(lambda request: HttpResponse()).process_request(request)
    return request
