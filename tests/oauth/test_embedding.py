"""Discovery, the system checks, and a site that has an OAuth server of its own."""

import os
import subprocess
import sys
from types import ModuleType

import httpx2
import pytest
from django.urls import include, path, re_path

from mcp_resources.auth import challenges
from mcp_resources.oauth import checks
from mcp_resources.protocol.errors import Refusal
from mcp_resources.routing import with_mcp
from tests.support.servers import ROOT

METADATA = "/.well-known/oauth-protected-resource"


@pytest.mark.parametrize("route", ["/mcp", "/mcp/", "/mcp/any-slug"])
def test_a_challenge_names_the_metadata_of_its_own_endpoint(server, route):
    with httpx2.Client(base_url=server.url, verify=False) as http:
        challenge = http.post(route).headers["WWW-Authenticate"]
        assert challenge == f'Bearer resource_metadata="{server.url}{METADATA}{route}"'
        document = http.get(METADATA + route)
    assert document.json()["resource"] == server.url + route
    assert document.headers["Access-Control-Allow-Origin"] == "*"


def test_an_endpoint_at_another_path_is_the_only_one_described(host, monkeypatch):
    monkeypatch.setattr(challenges, "endpoints", set())
    with_mcp(None, path="/ai/context/")
    for route, status in {"/ai/context": 200, "/ai/context/pay": 200, "/mcp": 404, "": 404}.items():
        assert host.web.get(METADATA + route).status_code == status
    assert host.ask().status_code == 400
    assert "access_token" in host.tokens(resource=f"{host.url}/ai/context")


def test_a_challenge_follows_the_proxy_and_the_sites_prefix(settings):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    headers = {b"host": b"shop.example", b"x-forwarded-proto": b"https", b"authorization": b"x"}
    scope = {"scheme": "http", "root_path": "/eu", "path": '/eu/mcp/"'}
    [(_, value)] = challenges.advice(Refusal(401, ""), headers, scope)
    url = f"https://shop.example/eu{METADATA}/mcp/%22"
    assert value.decode() == f'Bearer error="invalid_token", resource_metadata="{url}"'


def test_plain_http_gets_no_code_or_token_except_on_localhost(host, settings):
    settings.ALLOWED_HOSTS = ["shop.example", "127.0.0.1"]
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    tokens = host.tokens()
    host.web.defaults["HTTP_HOST"] = "shop.example"
    for response in (host.register(), host.allow(resource=None), host.refresh(tokens)):
        assert (response.status_code, "needs HTTPS" in response.text) == (400, True)
    assert "leave the token out" not in host.web.get("/mcp-connect/").text
    host.web.defaults["HTTP_X_FORWARDED_PROTO"] = "https"
    assert "access_token" in host.tokens(resource="https://shop.example/mcp")


def test_the_checks_name_what_keeps_hosts_from_signing_in(settings, monkeypatch):
    def ids():
        return [each.id.removeprefix("mcp_resources.") for each in checks.check_oauth()]

    assert ids() == []
    for url in ("admin:login", "/nowhere/", "no-such-name"):
        settings.LOGIN_URL = url
        assert ids() == ["W020"]
    settings.LOGIN_URL = "https://login.example/"
    urls = ModuleType("urls")
    urls.urlpatterns = [re_path(r"^\.well-known/", print), path("", include("mcp_resources.urls"))]
    settings.ROOT_URLCONF = urls
    monkeypatch.setattr(checks, "find_spec", lambda name: None)
    monkeypatch.setattr(checks.apps, "is_installed", lambda name: False)
    assert ids() == ["E020", "E021", "W021"]


OWN_SERVER = """
import sys, types, django
from project import settings
settings.INSTALLED_APPS += ["oauth2_provider"]
settings.MIDDLEWARE += ["django.contrib.auth.middleware.LoginRequiredMiddleware"]
settings.DATABASES["default"]["ATOMIC_REQUESTS"] = True
settings.USE_TZ = False
settings.OAUTH2_PROVIDER = {"SCOPES": {"a": ""}, "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True}
settings.ROOT_URLCONF = "urls"
django.setup()

from datetime import datetime
from django.core.management import call_command
from django.urls import include, path
from oauth2_provider import models as theirs
from oauth2_provider.oauth2_validators import OAuth2Validator
from project.urls import urlpatterns
from tests.oauth.hosts import Host, query
from tests.support.catalogue import user

sys.modules["urls"] = urls = types.ModuleType("urls")
urls.urlpatterns = [*urlpatterns, path("", include("oauth2_provider.urls"))]
call_command("migrate", verbosity=0, skip_checks=False)
server = types.SimpleNamespace(url="http://127.0.0.1:1", port=1)
host = Host(server, user(permissions=["connect"]))

answer = query(host.allow()["Location"])
assert answer["iss"] == "http://127.0.0.1:1/mcp-oauth"
ours = host.refresh(host.redeem(answer["code"]).json()).json()["access_token"]
assert not (theirs.Application.objects.exists() or theirs.AccessToken.objects.exists())
theirs.AccessToken.objects.create(user=host.user, token="own", expires=datetime(2999, 1, 1))
for token, good_there, status_here in (("own", True, 401), (ours, False, 200)):
    assert OAuth2Validator().validate_bearer_token(token, [], types.SimpleNamespace()) == good_there
    reply = host.web.post("/api/mcp/tickets/", headers={"Authorization": f"Bearer {token}"})
    assert reply.status_code == status_here

host.web.logout()
for url, endpoint in (("", "/token/"), ("/mcp-oauth", "/mcp-oauth/token")):
    found = host.web.get(f"/.well-known/oauth-authorization-server{url}").json()
    assert found["token_endpoint"] == server.url + endpoint
for route, issuer in (("/shop", ""), ("/mcp", "/mcp-oauth")):
    found = host.web.get(f"/.well-known/oauth-protected-resource{route}").json()
    assert found["authorization_servers"] == [server.url + issuer]
"""


def test_a_sites_own_toolkit_and_ours_know_nothing_of_each_other():
    environment = {
        **os.environ,
        "DJANGO_SETTINGS_MODULE": "project.settings",
        "DATABASE_URL": "sqlite://:memory:",
    }
    subprocess.run([sys.executable, "-c", OWN_SERVER], cwd=ROOT, env=environment, check=True)


def test_the_connect_page_says_whether_hosts_can_sign_in(host, settings):
    assert "leave the token out" in host.web.get("/mcp-connect/").text
    settings.INSTALLED_APPS = [app for app in settings.INSTALLED_APPS if ".oauth" not in app]
    page = host.web.get("/mcp-connect/").text
    assert "leave the token out" not in page
    assert "OAuth is off" in page
