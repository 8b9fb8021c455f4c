"""Who may use the API, whatever the site's own defaults are."""

import base64
import subprocess
import sys

import pytest
from django.test import Client

from mcp_resources.api.routes import ROUTES
from mcp_resources.models import Entry
from tests.actions.transfer.files import text
from tests.api.conftest import Api
from tests.support import catalogue
from tests.support.servers import ROOT

pytestmark = pytest.mark.django_db

OPERATIONS = [
    (method.upper(), "/".join("1" if "<" in part else part for part in route.path.split("/")))
    for route in ROUTES
    for method in route.actions
    if route.name != "tickets"
]


def test_every_operation_needs_credentials_the_scope_and_a_permission(api_with, configure):
    configure(ALLOW_ANONYMOUS=True)
    catalogue.user("root", is_superuser=True)
    unscoped, unpermitted = Api(catalogue.token("root")), api_with()
    for method, path in OPERATIONS:
        anonymous = Client().generic(method, f"/api/mcp/{path}")
        assert anonymous.status_code == 401
        assert anonymous["WWW-Authenticate"].startswith("Bearer")
        Api("mcp_wrong")(method, path, status=401)
        assert "catalogue:manage" in unscoped(method, path, status=403)["detail"]
        assert "permission" in unpermitted(method, path, {"name": "x"}, 403)["detail"]


def test_editing_does_not_allow_publishing_or_widening(api_with):
    entry = catalogue.publish("a://1", access=catalogue.only("hr"))
    editor, path = api_with("add_entry", "change_entry"), f"resources/{entry.pk}/"
    editor("PATCH", path, {"title": "Mine"})
    for method, target, body in [
        ("POST", f"{path}publish/", None),
        ("POST", f"{path}retire/", None),
        ("POST", f"{path}rollback/", {"version": "1"}),
        ("PATCH", path, {"status": "retired", "tags": ["x"]}),
        ("PATCH", path, {"access": {"visibility": "public"}, "tags": ["x"]}),
        ("POST", "resources/", text("a://2", status="published")),
        ("DELETE", path, None),
    ]:
        editor(method, target, body, 403)
    assert list(Entry.objects.values_list("status", "visibility", "tags")) == [
        ("published", "groups", None)
    ]
    api_with("view_entry")("PATCH", path, {"title": "Mine"}, 403)


def test_a_login_cookie_counts_only_if_the_site_says_so_and_then_needs_csrf(admin_user, configure):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(admin_user)
    assert browser.get("/api/mcp/resources/").status_code == 401

    configure(AUTHENTICATION_CLASSES=["rest_framework.authentication.SessionAuthentication"])
    assert browser.get("/api/mcp/resources/").status_code == 200
    browser.get("/api/mcp/")
    csrf = {"X-CSRFToken": browser.cookies["csrftoken"].value}
    for headers, status in [
        ({}, 403),
        ({"X-API-Key": "anything"}, 403),
        (csrf | {"Origin": "https://elsewhere.example"}, 403),
        (csrf, 201),
    ]:
        reply = browser.post(
            "/api/mcp/resources/", text("a://1"), "application/json", headers=headers
        )
        assert reply.status_code == status


def test_the_sites_own_header_credentials_need_the_scope_too(client, configure):
    configure(AUTHENTICATION_CLASSES=["rest_framework.authentication.BasicAuthentication"])
    catalogue.user("root", is_superuser=True)
    basic = {"Authorization": "Basic " + base64.b64encode(b"root:root").decode()}
    assert client.post("/api/mcp/tickets/", headers=basic).status_code == 200
    assert client.get("/api/mcp/resources/", headers=basic).status_code == 403


def test_an_allowed_origin_can_patch_and_read_the_etag(client, configure):
    configure(ALLOWED_ORIGINS=["https://app.example"])
    reply = client.options("/api/mcp/resources/1/", headers={"Origin": "https://app.example"})
    assert "PATCH" in reply["Access-Control-Allow-Methods"]
    assert "ETag" in reply["Access-Control-Expose-Headers"]


HOST_SITE = """
import django
from django.conf import settings
database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "ATOMIC_REQUESTS": True}
settings.DATABASES["default"] = database
settings.ALLOWED_HOSTS, settings.USE_TZ = ["testserver"], False
settings.MIDDLEWARE += ["django.contrib.auth.middleware.LoginRequiredMiddleware"]
settings.REST_FRAMEWORK = {
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
    "DEFAULT_PARSER_CLASSES": [],
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": "1/day"},
    "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.QueryParameterVersioning",
    "DEFAULT_VERSION": "1",
    "ALLOWED_VERSIONS": ["2"],
    "EXCEPTION_HANDLER": "builtins.print",
    "PAGE_SIZE": 1,
}
django.setup()
from django.core.management import call_command
call_command("migrate", verbosity=0)
from tests.actions.transfer.files import text
from tests.api.conftest import Api, catalogue
catalogue.user("root", is_superuser=True)
api = Api(catalogue.token("root", scopes=["catalogue:manage"]))
for uri in ("a://1", "a://2"):
    assert api("POST", "resources/", text(uri), 201)["updatedAt"].endswith("Z")
assert len(api("GET", "resources/", Accept="text/html")["results"]) == 2
assert list(api("POST", "resources/", text("a://1"), 400)) == ["uri"]
assert api("GET", "schema/")["paths"]
"""


def test_the_sites_own_defaults_change_nothing():
    subprocess.run([sys.executable, "-c", HOST_SITE], cwd=ROOT, check=True)
