"""Authentication for the API. It accepts MCP's credentials, and checks their scope or CSRF."""

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.request import Request

from mcp_resources.auth import credentials, verification
from mcp_resources.core.access import MANAGE_SCOPE, Principal
from mcp_resources.protocol.errors import Refusal


def headers_of(request: HttpRequest) -> dict[bytes, bytes]:
    """A request's headers as ``auth`` takes them."""
    headers = {
        name.lower().encode(): value.encode("latin-1", "replace")
        for name, value in request.headers.items()
    }
    return headers | {b"host": request.get_host().encode()}


class AnyCredential(BaseAuthentication):
    """Accepts any credential with which a user can connect over MCP."""

    def authenticate(self, request: Request) -> tuple[object, credentials.Credential]:
        credential = credentials.identify(headers_of(request._request), request.is_secure())
        if credential is None:
            raise verification.no_credentials()
        outcome = verification.verify([credential])[credential]
        if isinstance(outcome, Refusal):
            raise outcome
        if outcome.principal.user_id is None:
            raise verification.no_credentials()
        self.check(request, credential, outcome.principal)
        return outcome.principal.user, credential

    def check(
        self, request: Request, credential: credentials.Credential, principal: Principal
    ) -> None:
        """Raise if a valid credential is not enough."""


class ManagingCredential(AnyCredential):
    """A token with the scope ``catalogue:manage``, or a login cookie with its CSRF token."""

    def check(
        self, request: Request, credential: credentials.Credential, principal: Principal
    ) -> None:
        sent = (
            {name for name, _ in credential.headers}
            if isinstance(credential, credentials.SiteCredential)
            else None
        )
        if sent == {b"cookie", b"host"}:
            SessionAuthentication().enforce_csrf(request._request)  # type: ignore[arg-type]
        elif MANAGE_SCOPE not in principal.scopes:
            raise Refusal(403, f"This needs a token with the scope {MANAGE_SCOPE}.")
