"""The web page that shows a resource when a user follows a citation in a tool's result."""

import base64
from typing import Any
from urllib.parse import unquote

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from mcp_resources.auth.verification import CONNECT, principal_of
from mcp_resources.catalogue import audit_trail, sync_access, text_rendering
from mcp_resources.catalogue.visibility import ResolvedResource
from mcp_resources.core import conf
from mcp_resources.core.access import ANONYMOUS, Principal
from mcp_resources.core.exceptions import InputRequired, InvalidParams, NotFound, ReadError
from mcp_resources.extraction.values import Unreadable
from mcp_resources.members import login_page

# Content is escaped, and would run nothing even if it were not.
_POLICY = (
    "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "sandbox allow-downloads allow-same-origin"
)


@login_not_required
@never_cache
@require_safe
@transaction.non_atomic_requests
def document(request: HttpRequest) -> HttpResponse:
    """Show the resource ``?id=`` to a user who could read it over MCP with their login."""
    response = _respond(request)
    response["Content-Security-Policy"] = _POLICY
    response["X-Content-Type-Options"] = "nosniff"
    response["X-Robots-Tag"] = "noindex"
    return response


def _respond(request: HttpRequest) -> HttpResponse:
    settings, uri = conf.current(), request.GET.get("id", "")
    if not settings.BUILT_IN_TOOLS or len(uri.encode()) > settings.MAX_URI_BYTES:
        return _not_found()
    user: Any = getattr(request, "user", None)
    signed_in = user is not None and user.is_authenticated
    connects = signed_in and user.has_perm(CONNECT)
    if connects or settings.ALLOW_ANONYMOUS:
        try:
            # A login carries no scopes, here as at the endpoint.
            return _show(request, uri, principal_of(user) if connects else ANONYMOUS)
        except NotFound:
            if connects:
                return _not_found()
        except InputRequired:
            return _error_page(400, _("This resource asks for input. Read it in an MCP client."))
        except ReadError as error:
            return _error_page(400 if isinstance(error, InvalidParams) else 502, str(error))
    if signed_in:
        message = _("Your account lacks the permission %s. Ask an operator for it.") % CONNECT
        return _error_page(403, message)
    return redirect_to_login(request.get_full_path(), login_page.url())


def _show(request: HttpRequest, uri: str, principal: Principal) -> HttpResponse:
    resource = None
    try:
        with sync_access.view(principal) as view:
            if template := text_rendering.template_at(view, uri):
                return _page(uri, *text_rendering.explain(template))
            resource = view.resolve(uri)
        content = sync_access.read(resource, principal, {b"host": request.get_host().encode()})
    except ReadError as error:
        with sync_access.view(principal) as view:
            explained = audit_trail.explain(view, uri, resource, error)
        _audit(request, uri, principal, *explained)
        raise
    _audit(request, uri, principal, "ok", resource)
    if "download" in request.GET:
        name = resource.uri.rpartition("/")[2] or "document"
        first = content.contents(uri)[0]
        return HttpResponse(
            first.original or first.data,
            content_type="application/octet-stream",
            headers={"Content-Disposition": content_disposition_header(True, unquote(name))},
        )
    try:
        rendering = text_rendering.render(content, resource.uri)
    except Unreadable as error:
        rendering = text_rendering.Rendering(str(error))
    return _page(
        uri, text_rendering.title(resource, rendering), rendering, download=len(content.parts) == 1
    )


def _audit(
    request: HttpRequest,
    uri: str,
    principal: Principal,
    outcome: str,
    reached: ResolvedResource | int | None,
) -> None:
    trail = audit_trail.AuditTrail()
    trail.add(principal, request.META.get("REMOTE_ADDR"), None, "page", outcome, uri, reached)
    trail.save()


def _page(
    uri: str, title: str, rendering: text_rendering.Rendering, download: bool = False
) -> HttpResponse:
    media = [
        {
            "audible": str(each.mime_type).startswith("audio/"),
            "source": f"data:{each.mime_type};base64,{base64.b64encode(each.data).decode()}",
        }
        for each in rendering.media
    ]
    return _render(200, title=title, uri=uri, text=rendering.text, media=media, download=download)


def _not_found() -> HttpResponse:
    return _error_page(404, _("Nothing is here, or your account may not see it."))


def _error_page(status: int, message: str) -> HttpResponse:
    return _render(status, title=_("This document cannot be shown"), text=message)


def _render(status: int, **context: Any) -> HttpResponse:
    return HttpResponse(render_to_string("mcp_resources/document.html", context), status=status)
