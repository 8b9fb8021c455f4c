"""OAuth's URLs, which ``mcp_resources.urls`` includes. Views load on their first request."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.urls import path, register_converter
from django.utils.module_loading import import_string
from django.views.decorators.csrf import csrf_exempt

from mcp_resources.auth import challenges
from mcp_resources.members import stale_forms
from mcp_resources.oauth import own_grants

_HEADERS = {
    # These views read no cookie, so any page may call them.
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, MCP-Protocol-Version",
    "Cache-Control": "no-store",
}


class _Endpoint:
    """Matches only MCP's endpoints, so that the site can describe other resources itself."""

    regex = "(?:/.*)?"

    def to_python(self, value: str) -> str:
        if challenges.collection_at(value) is None:
            raise ValueError(value)
        return value

    def to_url(self, value: str) -> str:
        return value


def _for_clients(method: str, name: str) -> Callable[..., HttpResponse]:
    @csrf_exempt
    @login_not_required
    @transaction.non_atomic_requests
    def view(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        response: HttpResponse = HttpResponseNotAllowed([method, "OPTIONS"])
        if request.method == "OPTIONS":
            response = HttpResponse(status=204)
        elif request.method == method:
            response = import_string(f"{__package__}.{name}")(request, **kwargs)
        for header, value in _HEADERS.items():
            response[header] = value
        return response

    return view


# No transaction: one would hold SQLite's write lock while a metadata document is fetched.
@transaction.non_atomic_requests
@stale_forms.protect
def _authorize(request: HttpRequest) -> HttpResponse:
    from mcp_resources.oauth import consent

    return consent.page(request)


register_converter(_Endpoint, "mcp_endpoint")

urlpatterns = [
    path(
        f"{challenges.METADATA_PATH[1:]}<mcp_endpoint:route>",
        _for_clients("GET", "metadata.protected_resource"),
        name="oauth-resource",
    ),
    path(
        ".well-known/oauth-authorization-server/mcp-oauth",
        _for_clients("GET", "metadata.authorization_server"),
        name="oauth-server",
    ),
    path("mcp-oauth/authorize", _authorize, name="oauth-authorize"),
    path("mcp-account/grants/<int:pk>/revoke/", own_grants.revoke, name="revoke-grant"),
    *(
        path(f"mcp-oauth/{name}", _for_clients("POST", f"endpoints.{name}"), name=f"oauth-{name}")
        for name in ("register", "token", "revoke")
    ),
]
