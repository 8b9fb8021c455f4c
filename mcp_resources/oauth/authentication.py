"""Access tokens as a credential of the endpoint."""

from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from mcp_resources.auth.verification import Authorization
from mcp_resources.oauth import audiences, grants
from mcp_resources.oauth.models import Secret


class AccessToken(BaseAuthentication):
    """Other tokens, such as those of the site's own OAuth server, are left to the next class."""

    def authenticate(self, request: Request) -> tuple[Any, Authorization] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.startswith(grants.PREFIX):
            return None
        if (token := grants.find(secret, Secret.Kind.ACCESS)) is None:
            raise AuthenticationFailed("the token is unknown, expired or revoked.")
        grant = token.grant
        if not audiences.is_same_origin(grant.resource, request._request):
            raise AuthenticationFailed("the token was issued for another server.")
        scopes = grants.grantable(grant.user).intersection(token.scopes)
        return grant.user, Authorization(
            scopes,
            token.expires_at,
            grant.collection or None,
            grant.client.client_id,
            grant.client.name,
        )
