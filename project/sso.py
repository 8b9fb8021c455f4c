"""Signing in through an OpenID provider."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_variables

from project import accounts, provider

logger = logging.getLogger(__name__)

_NEXT = "sso_next"


def context(request: HttpRequest) -> dict[str, Any]:
    """Tells the sign-in pages what to call the provider, if there is one."""
    return {"sso_name": settings.OIDC_ISSUER and settings.OIDC_NAME}


def _step(view: Callable[[HttpRequest, Any], HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @sensitive_variables()
    @wraps(view)
    def step(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            return view(request, provider.client())
        except provider.errors() as error:
            logger.warning("Single sign-on failed: %r", str(error))
            message = _("Signing in through the provider failed. Try again, or tell an operator.")
            page = {"title": _("Sign-in failed"), "message": message}
            return render(request, "registration/notice.html", page, status=400)

    return step


@_step
def start(request: HttpRequest, client: Any) -> HttpResponse:
    """Send the user to the provider."""
    wanted = request.GET.get("next", "")
    safe = url_has_allowed_host_and_scheme(wanted, request.get_host(), request.is_secure())
    request.session[_NEXT] = wanted if safe else reverse(settings.LOGIN_REDIRECT_URL)
    back = request.build_absolute_uri(reverse("sso-callback"))
    return client.authorize_redirect(request, back, scope=provider.scope())  # type: ignore[no-any-return]


@_step
def callback(request: HttpRequest, client: Any) -> HttpResponse:
    """Authlib checks the state, and the ID token's signature, issuer, audience, age and nonce."""
    token = client.authorize_access_token(request, claims_options=provider.audience())
    if "id_token" not in token:
        raise ValueError("The provider sent no ID token.")
    user = accounts.account_for(provider.claims_of(token), token.get("refresh_token"))
    if not user.is_active:
        raise PermissionDenied(_("This account is not active."))
    destination = request.session.pop(_NEXT, settings.LOGIN_REDIRECT_URL)
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect(destination)
