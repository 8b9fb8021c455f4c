"""The endpoints that a client posts to."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from oauthlib.oauth2 import OAuth2Error

from mcp_resources.auth import challenges
from mcp_resources.oauth import clients, toolkit


def register(request: HttpRequest) -> HttpResponse:
    """RFC 7591. Anyone may register: a client can do nothing until a user consents."""
    if not challenges.is_confidential(request):
        return _error("invalid_request", str(challenges.NEEDS_HTTPS))
    try:
        body = request.read(clients.MAX_METADATA_BYTES + 1)
        return JsonResponse(clients.register(body, request.META.get("REMOTE_ADDR", "")), status=201)
    except clients.BadMetadata as error:
        return _error(error.code, str(error))


def token(request: HttpRequest) -> HttpResponse:
    """Trade a code or a refresh token for new tokens."""
    return _serve(request, "create_token_response")


def revoke(request: HttpRequest) -> HttpResponse:
    """RFC 7009. Either of a grant's tokens ends all of it."""
    return _serve(request, "create_revocation_response")


@sensitive_post_parameters()
@sensitive_variables()
def _serve(request: HttpRequest, method: str) -> HttpResponse:
    if not challenges.is_confidential(request):
        return _error("invalid_request", str(challenges.NEEDS_HTTPS))
    is_form = request.content_type == "application/x-www-form-urlencoded"
    if not is_form or request.META.get("QUERY_STRING"):
        return _error("invalid_request", "Send the parameters as a form, and none in the URL.")
    with toolkit.serving(request) as server:
        try:
            _, headers, body, status = getattr(server, method)(request)
        except OAuth2Error as error:
            return _error(error.error, error.description)
    return HttpResponse(
        body, status=status, headers={"Content-Type": "application/json", **headers}
    )


def _error(code: str, description: str) -> HttpResponse:
    return JsonResponse({"error": code, "error_description": description}, status=400)
