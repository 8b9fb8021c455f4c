"""System checks of what OAuth needs from the site."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage, Error, Warning
from django.urls import NoReverseMatch, Resolver404, get_script_prefix, resolve, reverse

from mcp_resources.checks import LOGIN_HINT, TAG


@checks.register(TAG)
def check_oauth(**kwargs: Any) -> list[CheckMessage]:
    """The extra, sessions, a login for everyone, and the discovery URLs."""
    found = list(_parts())
    # Without the app's URLs, W001 says what to do.
    with suppress(NoReverseMatch):
        if getattr(settings, "ROOT_URLCONF", None):
            found += [*_discovery(), *_login()]
    return found


def _parts() -> Iterator[CheckMessage]:
    if find_spec("oauth2_provider") is None:
        hint = 'pip install "django-mcp-resources[oauth]"'
        yield Error("OAuth needs django-oauth-toolkit.", hint, id=f"{TAG}.E020")
    if not apps.is_installed("django.contrib.sessions"):
        hint = 'Add "django.contrib.sessions" to INSTALLED_APPS.'
        yield Error("OAuth needs users to be able to sign in.", hint, id=f"{TAG}.E021")


def _login() -> Iterator[CheckMessage]:
    from mcp_resources.members import login_page

    if not login_page.admits_everyone():
        message = "LOGIN_URL is no page where users who are not staff can sign in to consent."
        yield Warning(message, LOGIN_HINT, id=f"{TAG}.W020")


def _discovery() -> Iterator[CheckMessage]:
    path = reverse(name := "mcp_resources:oauth-server")
    if _view_at(path) != name or not path.startswith(f"{get_script_prefix()}.well-known/"):
        message = "Hosts will not find the OAuth server's metadata below /.well-known/."
        hint = "Include mcp_resources.urls at the site's root, before oauth2_provider's URLs."
        yield Warning(message, hint, id=f"{TAG}.W021")


def _view_at(path: str) -> str | None:
    try:
        return resolve("/" + path.removeprefix(get_script_prefix())).view_name
    except Resolver404:
        return None
