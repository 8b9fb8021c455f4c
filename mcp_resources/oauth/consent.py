"""The authorization endpoint: the page where a user lets a client act as them."""

from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.debug import sensitive_variables
from django.views.decorators.http import require_http_methods
from oauth2_provider.exceptions import FatalClientError, OAuthToolkitError
from oauth2_provider.http import OAuth2ResponseRedirect

from mcp_resources.auth import challenges
from mcp_resources.auth.verification import CONNECT
from mcp_resources.members import login_page
from mcp_resources.oauth import clients, grants, metadata, toolkit


@never_cache
@xframe_options_deny
@require_http_methods(["GET", "POST"])
@login_page.required
@sensitive_variables()
def page(request: HttpRequest) -> HttpResponse:
    """The consent page. It checks the user's permission before it fetches a client's metadata."""
    if not challenges.is_confidential(request):
        return _refuse(request, str(challenges.NEEDS_HTTPS))
    if not grants.may_connect(request.user):
        message = _("Your account lacks the permission %s. Ask an operator for it.") % CONNECT
        return _refuse(request, message, status=403)
    with toolkit.serving(request) as server:
        try:
            return _consent(request, server)
        except OAuthToolkitError as failure:
            error = failure.oauthlib_error
            # Anyone can register any address, so the user goes there only by choice.
            back = None
            if not isinstance(failure, FatalClientError):
                back = _with_issuer(request, error.in_uri(error.redirect_uri))
            return _refuse(request, error.description or error.error, back)


def _consent(request: HttpRequest, server: toolkit.Core) -> HttpResponse:
    try:
        _scopes, asked = server.validate_authorization_request(request)
    except ValueError:
        return _refuse(request, _("The address of this page is not a valid query."))
    offered = grants.narrow(grants.grantable(request.user), request.GET.get("scope"))
    if request.method == "POST":
        return OAuth2ResponseRedirect(  # type: ignore[no-any-return]
            _with_issuer(request, _decide(request, server, asked, offered)), ["https", "http"]
        )
    destination = urlsplit(asked["redirect_uri"]).hostname
    context = {
        "title": _("Allow access?"),
        "client": server.validator.client,
        "audience": server.validator.audience,
        "scopes": sorted(offered),
        "destination": destination,
        "is_local": destination in clients.LOOPBACK,
    }
    return _render(request, "consent.html", context)


def _decide(request: HttpRequest, server: toolkit.Core, asked: Any, offered: set[str]) -> str:
    asked["consented"] = sorted(offered.intersection(request.POST.getlist("granted")))
    asked["response_mode"] = "query"
    allow = "allow" in request.POST
    try:
        return str(server.create_authorization_response(request, [], asked, allow)[0])
    except OAuthToolkitError as failure:
        if allow:
            raise
        return str(failure.oauthlib_error.in_uri(asked["redirect_uri"]))


def _with_issuer(request: HttpRequest, uri: str) -> str:
    """Set ``iss`` (RFC 9207) to our issuer, replacing any that the site's settings added."""
    parts = urlsplit(uri)
    query = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] != "iss"]
    return parts._replace(query=urlencode([*query, ("iss", metadata.issuer(request))])).geturl()


def _refuse(
    request: HttpRequest, message: str, back: str | None = None, status: int = 400
) -> HttpResponse:
    context = {
        "title": _("Access cannot be granted"),
        "message": message,
        "back": back,
        "destination": back and urlsplit(back).hostname,
    }
    return _render(request, "refused.html", context, status)


def _render(
    request: HttpRequest, name: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    context = {**context, "this_page": request.get_full_path()}
    return render(request, f"mcp_resources/oauth/{name}", context, status=status)
