"""Signing in through an OpenID provider."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_variables

from mcp_resources.members import sessions, stale_forms
from project import accounts, provider

logger = logging.getLogger(__name__)


def context(request: HttpRequest) -> dict[str, Any]:
    """Tells the sign-in pages what to call the provider, if there is one."""
    return {"sso_name": settings.OIDC_ISSUER and settings.OIDC_NAME}


def _step(view: Callable[[HttpRequest], HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @sensitive_variables()
    @wraps(view)
    def step(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        return view(request)

    return step


@_step
def start(request: HttpRequest) -> HttpResponse:
    """Send the user to the provider."""
    destination = stale_forms.on_site(request, request.GET.get("next", ""))
    back = request.build_absolute_uri(reverse("sso-callback"))
    # Unless it is asked to prompt, the provider signs the same account straight back in.
    is_switching = request.user.is_authenticated or sessions.SIGNED_OUT in request.session
    try:
        client = provider.client()
        prompt = {"prompt": provider.account_prompt()} if is_switching else {}
        asked = client.create_authorization_url(back, scope=provider.scope(), **prompt)
    except provider.errors() as error:
        return _failed(request, error, destination)
    # Kept with the attempt's state, so that each tab goes on to its own page.
    client.save_authorize_data(request, redirect_uri=back, next=destination, **asked)
    return redirect(asked["url"])


@_step
def callback(request: HttpRequest) -> HttpResponse:
    """Authlib checks the state, and the ID token's signature, issuer, audience, age and nonce."""
    destination = ""
    try:
        client = provider.client()
        attempt = client.framework.get_state_data(request.session, request.GET.get("state"))
        if attempt is None and request.user.is_authenticated:
            # The user has gone Back to the provider after signing in.
            return redirect(settings.LOGIN_REDIRECT_URL)
        destination = (attempt or {}).get("next", "")
        if request.GET.get("error") == "access_denied":
            message = _("Signing in was cancelled, or the provider refused it.")
            return _notice(request, message, destination, status=400)
        token = client.authorize_access_token(request, claims_options=provider.audience())
        if "id_token" not in token:
            raise ValueError("The provider sent no ID token.")
        user = accounts.account_for(provider.claims_of(token), token.get("refresh_token"))
    except provider.errors() as error:
        return _failed(request, error, destination)
    if not user.is_active:
        # The next attempt should offer another account.
        request.session[sessions.SIGNED_OUT] = True
        return _notice(request, _("This account is not active."), destination, status=403)
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect(destination or settings.LOGIN_REDIRECT_URL)


def _failed(request: HttpRequest, error: Exception, destination: str) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", str(error))
    message = _("Signing in through the provider failed. Try again, or tell an operator.")
    return _notice(request, message, destination, status=400)


def _notice(request: HttpRequest, message: str, destination: str, status: int) -> HttpResponse:
    page = {"title": _("Sign-in failed"), "message": message, "next": destination}
    return render(request, "registration/notice.html", page, status=status)
