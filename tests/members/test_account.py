"""The members' pages: whose things they touch, and how they fit into another site."""

import pytest
from django.contrib import admin
from django.core.checks.registry import registry
from django.test import Client
from django.urls import include, path, re_path

from mcp_resources.models import Token
from mcp_resources.oauth.checks import check_oauth
from tests.oauth.hosts import Host
from tests.support.admin_forms import inputs
from tests.support.catalogue import token, user
from tests.test_checks import found

CITATION = "/mcp-document/?id=docs://guide"
APP = path("", include("mcp_resources.urls"))
ADMIN = path("admin/", admin.site.urls)
ACCOUNTS = path("accounts/", include("mcp_resources.members.urls"))
CMS = re_path(r"^((?:[\w-]+/)*)$", print)


@pytest.fixture
def embed(settings, db, monkeypatch):
    """Give the site these URLs, Django's default login settings, and no OAuth."""
    monkeypatch.setattr(registry, "registered_checks", registry.registered_checks - {check_oauth})

    def embed(*patterns):
        settings.INSTALLED_APPS = [app for app in settings.INSTALLED_APPS if ".oauth" not in app]
        settings.LOGIN_URL, settings.LOGIN_REDIRECT_URL = "/accounts/login/", "/accounts/profile/"
        settings.LOGOUT_REDIRECT_URL = None
        settings.CSRF_FAILURE_VIEW = "django.views.csrf.csrf_failure"
        settings.ROOT_URLCONF = patterns

    return embed


def test_only_its_users_own_post_revokes_a_token_or_grant(server):
    host = Host(server, user("ann", permissions=["connect"]))
    host.tokens(), token("ann", name="Laptop")
    urls = [
        f"/mcp-account/tokens/{Token.objects.get().pk}/revoke/",
        f"/mcp-account/grants/{host.user.mcp_grants.get().pk}/revoke/",
    ]
    root, forged = Client(), Client(enforce_csrf_checks=True)
    root.force_login(user("root", is_superuser=True))
    forged.force_login(host.user)
    for url in urls:
        assert "no access to your account" in root.post(url, follow=True).text
        assert forged.post(url).status_code == 403
        assert Client().post(url)["Location"].startswith("/accounts/login/")
        assert host.web.get(url)["Location"] == "/mcp-account/"
    ours, theirs = host.web.get("/mcp-account/").text, root.get("/mcp-account/").text
    for name in ("Laptop", "Notebook"):
        assert (name in ours, name in theirs) == (True, False)


def test_signing_in_and_out_never_leads_off_the_site(db):
    client, away = Client(enforce_csrf_checks=True), "https://other.example/"
    client.force_login(user("ann"))
    login = {"username": "ann", "password": "ann", "next": away}
    assert client.post("/accounts/login/", login)["Location"] == "/"
    assert away not in client.post("/accounts/logout/", headers={"Referer": away}).text
    form = inputs(client.get("/mcp-account/")) | {"next": away}
    assert client.post("/mcp-account/sign-out/", form)["Location"] == "/accounts/login/"


@pytest.mark.parametrize("more", [(), (CMS,)])
def test_a_site_with_no_login_page_sends_citations_to_the_admins(embed, client, more):
    embed(APP, ADMIN, *more)
    for url in (CITATION, "/mcp-account/", "/mcp-connect/"):
        assert client.get(url)["Location"].startswith("/admin/login/?next=/mcp-")
    assert found() == {}
    assert list(found(include_deployment_checks=True)) == ["W006"]


def test_the_check_says_when_citations_reach_no_login_page(embed, settings):
    for patterns in ([APP], [APP, CMS]):
        embed(*patterns)
        assert "/accounts/login/ is no page" in found()["W005"]
    embed(APP, ADMIN)
    for url in ("/nowhere/", "no-such-name"):
        settings.LOGIN_URL = url
        assert list(found(include_deployment_checks=True)) == ["W005"]


def test_one_include_gives_a_site_its_password_pages(embed, settings):
    embed(APP, ACCOUNTS)
    settings.MIDDLEWARE = [
        *settings.MIDDLEWARE,
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
    ]
    assert found(include_deployment_checks=True) == {}
    client = Client(enforce_csrf_checks=True)
    assert client.get(CITATION)["Location"].startswith("/accounts/login/?next=")
    user("ann")
    form = inputs(client.get("/accounts/login/")) | {"username": "ann", "password": "ann"}
    # The second time, its CSRF token is out of date, as in a second tab.
    for _ in range(2):
        account = client.post("/accounts/login/", form, follow=True)
        assert "Change your password" in account.text
    assert "You are signed out" in client.post("/mcp-account/sign-out/", inputs(account)).text
