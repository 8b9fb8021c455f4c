"""A site with its own user model, admin site, DRF defaults, routing and database habits."""

import re

import httpx2
import pytest
from websockets.sync.client import connect

from tests.embedding.sites import Operator, Site
from tests.support.clients import STATELESS, TRANSPORTS

SETTINGS = """
INSTALLED_APPS += ["people"]
AUTH_USER_MODEL = "people.Person"
DATABASES["default"]["ATOMIC_REQUESTS"] = True
USE_TZ, TIME_ZONE = False, "Asia/Tokyo"
ALLOWED_HOSTS = ["127.0.0.1", ".example.test"]
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.AllowAny"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.FormParser"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.NamespaceVersioning",
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": "1/day"},
    "ALLOWED_VERSIONS": ["v1"],
    "PAGE_SIZE": 1,
}
"""
PEOPLE = """
import uuid
from django.contrib.auth.models import AbstractBaseUser, BaseUserManager, PermissionsMixin
from django.db import models

class People(BaseUserManager):
    def create_superuser(self, email, password):
        person = self.model(email=email, is_superuser=True)
        person.set_password(password)
        person.save()

class Person(AbstractBaseUser, PermissionsMixin):
    key = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField(unique=True)
    is_staff = property(lambda self: self.is_superuser)
    objects = People()
    USERNAME_FIELD = "email"
"""
HANDLERS = """
from mcp_resources import resource, tool
from mysite.tenants import tenant

@tool
@resource("people://me")
def me(ctx):
    return f"{ctx.user.email} at {tenant.get()}"
"""
ROUTING = """
from channels.generic.websocket import WebsocketConsumer
from django.urls import path

class Echo(WebsocketConsumer):
    def receive(self, text_data):
        self.send(text_data)

websocket_urlpatterns = [path("echo", Echo.as_asgi())]
"""
URLS = """
from mysite.admin import office
urlpatterns[-1] = path("office/", office.urls)
"""
EMAIL = "operator@example.test"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("customised"))
    site.follow("embedding.md")
    site.follow("writing-a-type.md", "A wiki")
    site.add("mysite/settings.py", SETTINGS)
    site.add("mysite/routing.py", ROUTING)
    site.add("mysite/urls.py", URLS)
    site.add("people/models.py", PEOPLE)
    site.add("people/mcp_handlers.py", HANDLERS)
    site.manage("check --fail-level WARNING", "makemigrations people wiki")
    token = site.manage(
        "migrate",
        f"createsuperuser --no-input --email {EMAIL}",
        "shell -c \"Page.objects.create(space='hr', slug='leave', body='25 days')\"",
        f"mcp_token create {EMAIL} --scope catalogue:manage",
    )
    with site.serving("uvicorn") as server:
        server.token = token
        yield server


@pytest.fixture
def dial(server):
    clients = []

    def dial(transport="websocket", revision=STATELESS, **options):
        clients.append(TRANSPORTS[transport](server, server.token, revision, **options))
        return clients[-1].shake_hands()

    yield dial
    for client in clients:
        client.close()


def test_a_publish_on_the_sites_own_admin_reaches_a_subscriber(server, dial):
    client = dial("http", "2025-11-25")
    assert client.introduction["serverInfo"]["title"] == "My site"
    client.subscribe("people://me")
    operator = Operator(server, EMAIL, "/office/")
    operator.publish_wiki("hr")
    client.notification("resources/list_changed")
    assert client.text("wiki://hr/leave") == "25 days"


def test_every_page_that_the_admin_links_to_stays_on_that_site(server):
    http, seen, waiting = Operator(server, EMAIL, "/office/").http, set(), ["/office/"]
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            page = http.get(server.url + path, follow_redirects=True)
            assert page.status_code == 200, path
            waiting += re.findall(r'href="(/office/mcp_resources/[^"?#]*)"', page.text)
    assert "/office/mcp_resources/token/add/" in seen


def test_functions_get_the_custom_user_and_the_tenant(dial):
    client = dial("http", headers={"Host": "acme.example.test"})
    assert client.text("people://me") == f"{EMAIL} at acme"
    result = client.call("tools/call", name="me", _meta={"catalogue": {"idempotencyKey": "k"}})
    assert result["content"][0]["text"] == f"{EMAIL} at acme"


def test_the_sites_own_websockets_still_work(server):
    with connect(f"ws://127.0.0.1:{server.port}/echo", proxy=None) as socket:
        socket.send("hello")
        assert socket.recv(20) == "hello"


def test_the_rest_api_ignores_the_sites_defaults(server, dial):
    with httpx2.Client(base_url=f"{server.url}/api/mcp/", trust_env=False, timeout=30) as api:
        assert api.get("resources/").status_code == 401
        api.headers["Authorization"] = f"Bearer {server.token}"
        entry = {"uri": "docs://a", "name": "a", "type": "text", "config": {"text": "by API"}}
        id = api.post("resources/", json=entry).raise_for_status().json()["id"]
        api.post(f"resources/{id}/publish/").raise_for_status()
        assert len(api.get("resources/").json()["results"]) == 2
        ticket = api.post("tickets/").json()["ticket"]
    assert dial().text("docs://a") == "by API"
    client = TRANSPORTS["websocket"](server, None, STATELESS, path=f"/mcp?ticket={ticket}")
    assert client.finds("people://me")
    client.close()
