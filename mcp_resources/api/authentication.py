"""Who calls the API: the credentials of MCP, with more demanded of them."""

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
    """Whatever MCP accepts from a user. ``request.auth`` is the proof."""

    def authenticate(self, request: Request) -> tuple[object, credentials.Credential]:
        proof = credentials.identify(headers_of(request._request), request.is_secure())
        if proof is None:
            raise verification.no_credentials()
        outcome = verification.verify([proof])[proof]
        if isinstance(outcome, Refusal):
            raise outcome
        if outcome.principal.user_id is None:
            raise verification.no_credentials()
        self.check(request, proof, outcome.principal)
        return outcome.principal.user, proof

    def check(self, request: Request, proof: credentials.Credential, principal: Principal) -> None:
        """Raise if a valid credential is not enough."""


class ManagingCredential(AnyCredential):
    """A token with the scope ``catalogue:manage``, or a login cookie with its CSRF token."""

    def check(self, request: Request, proof: credentials.Credential, principal: Principal) -> None:
        sent = (
            {name for name, _ in proof.headers}
            if isinstance(proof, credentials.SiteCredential)
            else None
        )
        if sent == {b"cookie", b"host"}:
            SessionAuthentication().enforce_csrf(request._request)  # type: ignore[arg-type]
        elif MANAGE_SCOPE not in principal.scopes:
            raise Refusal(403, f"This needs a token with the scope {MANAGE_SCOPE}.")
