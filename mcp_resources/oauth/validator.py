"""The callbacks with which oauthlib validates and stores one OAuth request."""

import base64
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_plus

from django.http import HttpRequest
from django.utils.crypto import constant_time_compare
from oauthlib.oauth2 import RequestValidator
from oauthlib.oauth2.rfc6749 import errors

from mcp_resources.auth.verification import digest, refused_accounts
from mcp_resources.oauth import audiences, clients, grants
from mcp_resources.oauth.models import Client, Grant, RevokedGrant, Secret


class Validator(RequestValidator):  # type: ignore[misc]
    """Keeps its state on itself, because a caller can set any attribute of oauthlib's request."""

    client: Client
    audience: audiences.Audience
    presented: Secret

    def __init__(self, http: HttpRequest) -> None:
        self.http = http

    # The authorization request

    def validate_client_id(self, client_id: str, request: Any) -> bool:
        try:
            client = clients.discover(client_id, self.http.META.get("REMOTE_ADDR", ""))
        except clients.BadMetadata as error:
            raise errors.InvalidClientIdError(str(error)) from None
        if client is None:
            message = "The client is not registered. Remove this server from it, and add it again."
            raise errors.InvalidClientIdError(message)
        self.client = request.client = client
        return True

    def validate_redirect_uri(self, client_id: str, redirect_uri: str, request: Any) -> bool:
        return clients.may_redirect(self.client, redirect_uri)

    def get_default_redirect_uri(self, client_id: str, request: Any) -> str | None:
        if request.grant_type == "authorization_code" and hasattr(self, "presented"):
            # OAuth 2.1 lets a token request leave it out: PKCE does its work.
            return self.presented.grant.redirect_uri
        only, *others = self.client.redirect_uris
        return None if others else str(only)

    def validate_response_type(self, client_id: str, response_type: str, *args: Any) -> bool:
        return response_type == "code"

    def is_pkce_required(self, client_id: str, request: Any) -> bool:
        return True

    def get_default_scopes(self, client_id: str, request: Any) -> list[str]:
        return []

    def validate_scopes(self, *args: Any) -> bool:
        # The consent page offers those that the user has, and the token's reply says which.
        return True

    def check_authorization(self, request: Any) -> dict[str, Any]:
        """The last step: the challenge is a SHA-256 digest, and the resource is ours."""
        digested = re.fullmatch(r"[\w-]{43}", request.code_challenge, re.ASCII)
        if request.code_challenge_method != "S256" or not digested:
            message = "Send a code_challenge with the code_challenge_method S256."
            raise errors.InvalidRequestError(message, request=request)
        audience = audiences.resolve(request.resource, self.http)
        if audience is None or "resource" in request.duplicate_params:
            raise _invalid_target("The resource must be one MCP endpoint of this site.", request)
        self.audience = audience
        return {}

    def save_authorization_code(self, client_id: str, code: dict[str, str], request: Any) -> None:
        grant = Grant(
            user=request.user,
            client=self.client,
            resource=self.audience.url,
            collection=self.audience.collection,
            scopes=request.consented,
            redirect_uri=request.redirect_uri,
            code_challenge=request.code_challenge,
        )
        grants.create(grant, code["code"])

    # The token and revocation requests

    def client_authentication_required(self, request: Any) -> bool:
        return True

    def authenticate_client(self, request: Any) -> bool:
        client_id, secret = request.client_id, request.client_secret or ""
        scheme, _, pair = self.http.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            client_id = None
            with suppress(ValueError):
                client_id, secret = map(unquote_plus, base64.b64decode(pair).decode().split(":", 1))
        client = clients.find(client_id)
        if client is None or request.client_id not in (None, client_id):
            return False
        self.client = request.client = client
        expected = client.secret_digest
        return not expected or constant_time_compare(digest(secret.encode()), expected)

    def validate_grant_type(self, client_id: str, grant_type: str, *args: Any) -> bool:
        return grant_type in clients.GRANT_TYPES

    def validate_code(self, client_id: str, code: str, client: Client, request: Any) -> bool:
        return self._accept(code, Secret.Kind.CODE, request)

    def validate_refresh_token(self, refresh_token: str, client: Client, request: Any) -> bool:
        return self._accept(refresh_token, Secret.Kind.REFRESH, request)

    def get_code_challenge(self, code: str, request: Any) -> str:
        return self.presented.grant.code_challenge

    def get_code_challenge_method(self, code: str, request: Any) -> str:
        return "S256"

    def confirm_redirect_uri(self, client_id: str, code: str, uri: str, *args: Any) -> bool:
        return uri == self.presented.grant.redirect_uri

    def get_original_scopes(self, refresh_token: str, request: Any) -> list[str]:
        return list(self.presented.scopes)

    def is_within_original_scope(self, *args: Any) -> bool:
        # Hosts repeat what they first asked for. They get the part of it that was granted.
        return True

    def save_bearer_token(self, token: dict[str, Any], request: Any) -> None:
        held = grants.grantable(self.presented.grant.user).intersection(self.presented.scopes)
        if request.grant_type == "refresh_token":
            held = grants.narrow(held, request.scope)
        token["scope"] = " ".join(scopes := sorted(held))
        if not grants.exchange(
            self.presented, token["access_token"], token["refresh_token"], scopes
        ):
            raise errors.InvalidGrantError("It has been used before.")

    def invalidate_authorization_code(self, *args: Any) -> None:
        """Saving the tokens has spent it, in the same transaction."""

    def revoke_token(self, token: str, token_type_hint: str | None, request: Any) -> None:
        if found := grants.find(token, Secret.Kind.ACCESS, Secret.Kind.REFRESH):
            grants.revoke(self.client.grants.filter(pk=found.grant_id), RevokedGrant.Cause.CLIENT)

    def is_origin_allowed(self, *args: Any) -> bool:
        # The view sets the CORS headers, for errors too.
        return False

    def _accept(self, secret: str, kind: str, request: Any) -> bool:
        found = grants.find(secret, kind)
        if found is None or found.grant.client_id != self.client.pk:
            return False
        if request.resource is not None:
            audience = audiences.resolve(request.resource, self.http)
            if audience is None or audience.url != found.grant.resource:
                raise _invalid_target("The grant is for another resource.", request)
        self.presented = found
        user = found.grant.user
        if refusal := refused_accounts([user]).get(user.pk):
            if refusal.status == 503:
                # A host discards its refresh token after invalid_grant, and keeps it after this.
                raise errors.TemporarilyUnavailableError(refusal.message, status_code=503)
            raise errors.InvalidGrantError(refusal.message)
        return grants.may_connect(user)


def _invalid_target(message: str, request: Any) -> Any:
    return errors.CustomOAuth2Error("invalid_target", description=message, request=request)
