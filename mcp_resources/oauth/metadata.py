"""The documents by which a client finds its way from the endpoint's URL to a token."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import get_script_prefix, reverse
from django.utils.encoding import escape_uri_path

from mcp_resources.oauth import clients


def issuer(request: HttpRequest) -> str:
    """It has a path, which leaves the site's root to an authorization server of its own."""
    return _url(request, "authorize").removesuffix("/authorize")


def protected_resource(request: HttpRequest, route: str) -> HttpResponse:
    """RFC 9728. It names no scopes, which are not public, and does not say if a slug exists."""
    path = escape_uri_path(get_script_prefix().rstrip("/") + route)
    return JsonResponse(
        {
            "resource": request.build_absolute_uri("/")[:-1] + path,
            "authorization_servers": [issuer(request)],
            "bearer_methods_supported": ["header"],
        }
    )


def authorization_server(request: HttpRequest) -> HttpResponse:
    """RFC 8414."""
    return JsonResponse(
        {
            "issuer": issuer(request),
            "authorization_endpoint": _url(request, "authorize"),
            "token_endpoint": _url(request, "token"),
            "registration_endpoint": _url(request, "register"),
            "revocation_endpoint": _url(request, "revoke"),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": clients.GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }
    )


def _url(request: HttpRequest, name: str) -> str:
    return request.build_absolute_uri(reverse(f"mcp_resources:oauth-{name}"))
