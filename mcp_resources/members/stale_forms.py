"""Explain a form that fails the CSRF check.

Signing in renews the CSRF token, so it outdates the forms in every other tab.
"""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import CsrfViewMiddleware
from django.shortcuts import redirect, render
from django.utils.decorators import decorator_from_middleware
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from mcp_resources.members import login_page


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Offer the form's page again. A site can name this view in ``CSRF_FAILURE_VIEW``."""
    user: Any = getattr(request, "user", None)
    is_signed_in = user is not None and user.is_authenticated
    if is_signed_in and _signs_in_as(request, user):
        return redirect(on_site(request, request.POST["next"]) or login_page.landing_url())
    back = on_site(request, request.headers.get("Referer", "")) or request.get_full_path()
    context = {"title": _("That page was out of date"), "back": back, "reason": reason}
    return render(request, "mcp_resources/members/stale_form.html", context, status=403)


def protect(view: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
    """Django's ``csrf_protect``, with ``csrf_failure`` in place of the site's failure view."""
    # The exemption only keeps the site's middleware from answering first.
    return csrf_exempt(decorator_from_middleware(_CsrfCheck)(view))


def on_site(request: HttpRequest, address: str) -> str:
    """The address if it is on this site, or else an empty string."""
    is_ours = url_has_allowed_host_and_scheme(address, request.get_host(), request.is_secure())
    # Django's redirect() would take a bare word for the name of a view.
    return address if is_ours and "/" in address else ""


def _signs_in_as(request: HttpRequest, user: Any) -> bool:
    form = request.POST
    return {"password", "next"} <= form.keys() and form.get("username") == user.get_username()


class _CsrfCheck(CsrfViewMiddleware):
    def _reject(self, request: HttpRequest, reason: str) -> HttpResponse:
        return csrf_failure(request, reason)
