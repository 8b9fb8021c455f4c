"""Find the page where the site signs its users in."""

from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import global_settings, settings
from django.contrib.auth.decorators import login_required
from django.shortcuts import resolve_url
from django.urls import NoReverseMatch, ResolverMatch, get_script_prefix, is_valid_path, reverse
from django.utils.functional import lazy
from django.utils.translation import get_language


def url() -> str:
    """``LOGIN_URL``, or the admin's login on a site that has neither set nor routed that."""
    if _is_unused_default("LOGIN_URL"):
        with suppress(NoReverseMatch):
            return reverse("admin:login")
    return resolve_url(settings.LOGIN_URL)


def landing_url() -> str:
    """Where signing in leads: ``LOGIN_REDIRECT_URL``, or the account page if that is no page."""
    landing = resolve_url(settings.LOGIN_REDIRECT_URL)
    return reverse("mcp_resources:account") if _is_unused_default("LOGIN_REDIRECT_URL") else landing


def exists() -> bool:
    """Whether ``url()`` leads to a view, or to another site."""
    try:
        address = url()
    except NoReverseMatch:
        return False
    if address == settings.LOGIN_URL and _is_unused_default("LOGIN_URL"):
        return False
    return bool(urlsplit(address).netloc or _view_at(address))


def admits_everyone() -> bool:
    """Whether it exists and is not the admin's login, which refuses users who are not staff."""
    if not exists():
        return False
    match = None if urlsplit(url()).netloc else _view_at(url())
    return match is None or "admin" not in match.app_names


def _view_at(address: str) -> ResolverMatch | None:
    """The view that an address on this site reaches, after Django's own redirects."""
    path = "/" + urlsplit(address).path.removeprefix(get_script_prefix()).lstrip("/")
    candidates = (path, f"{path}/", f"/{get_language()}{path}")
    return next((match for each in candidates if (match := is_valid_path(each))), None)


def _is_unused_default(setting: str) -> bool:
    address = getattr(settings, setting)
    if address != getattr(global_settings, setting):
        return False
    match = _view_at(address)
    # A pattern that captures the path, as that of a CMS does, was not written for this address.
    return match is None or bool(match.args or match.captured_kwargs)  # type: ignore[attr-defined]


required = login_required(login_url=lazy(url, str)())
"""Decorates a view, to send a visitor who is not signed in to ``url()``."""
