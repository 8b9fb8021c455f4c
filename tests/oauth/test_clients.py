"""Dynamic registration, and client metadata documents."""

import json
import ssl

import pytest

from mcp_resources.oauth import clients
from mcp_resources.oauth.models import Client
from mcp_resources.types import http_client
from tests.oauth.hosts import CALLBACK
from tests.support.file_servers import certificate
from tests.support.web import Reply, web_server


def test_a_client_keeps_only_its_https_and_loopback_addresses(host):
    good = ["https://host.example/cb?a=1", "http://localhost/cb", "http://[::1]:8080/cb"]
    bad = [
        *("http://host.example/cb", "javascript:alert(1)", "app://cb", "/cb", "https://", ""),
        *("https://a.example/#part", "https://a.example\\@b.example/", "https://a@b.example/"),
    ]
    assert host.register(redirect_uris=good + bad).json()["redirect_uris"] == good
    assert host.register(redirect_uris=bad).json()["error"] == "invalid_redirect_uri"


def test_bad_metadata_is_refused_with_its_cause(host):
    for key, value in [
        ("redirect_uris", "https://host.example/"),
        ("grant_types", ["client_credentials"]),
        ("token_endpoint_auth_method", {"private_key_jwt": 1}),
        ("client_name", 7),
    ]:
        assert key in host.register(**{key: value}).json()["error_description"]
    assert "longer than" in host.register(logo_uri="x" * 20_000).json()["error_description"]
    for body in (b"[]", b"\xff", b"{"):
        assert host.web.post("/mcp-oauth/register", body, "application/json").status_code == 400
    assert Client.objects.count() == 1


def test_registration_is_bounded_and_spares_clients_in_use(host, configure, monkeypatch):
    configure(OAUTH_MAX_UNUSED_CLIENTS=4)
    monkeypatch.setattr(clients, "MAX_UNUSED_PER_ADDRESS", 2)
    tokens = host.tokens()
    waiting = host.register().json()["client_id"]
    for _ in range(6):
        host.register("192.0.2.1")
    assert Client.objects.count() == 4
    assert host.ask(client_id=waiting).status_code == 200
    for number in range(6):
        host.register(f"192.0.2.{number}")
    assert Client.objects.count() == 5
    assert host.refresh(tokens).status_code == 200


@pytest.fixture
def publisher(host, configure, monkeypatch):
    """Serves the host's metadata document over HTTPS. ``serve`` changes it."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with certificate() as (path, public):
        tls.load_cert_chain(path)
    trust = ssl.create_default_context(cadata=public)
    monkeypatch.setattr(http_client, "_default_ssl_context", lambda: trust)
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    with web_server(tls=tls) as server:
        host.client_id = f"{server.url}/client.json"
        usual = {"client_id": host.client_id, "client_name": "Chat", "redirect_uris": [CALLBACK]}

        def serve(caching="max-age=60", **changes):
            body = json.dumps(usual | changes).encode()
            server.routes["*"] = Reply(body, {"Cache-Control": caching})

        server.serve = serve
        serve()
        yield server


def test_a_metadata_document_stands_for_registration_and_is_cached_as_it_asks(host, publisher):
    publisher.serve("no-store", client_name="Old")
    assert "Old" in host.ask().text
    publisher.serve()
    assert "Chat" in host.ask().text
    assert host.refresh(host.tokens()).status_code == 200
    assert len(publisher.seen) == 2


def test_a_document_may_prefer_a_signed_assertion_if_it_also_offers_none(host, publisher):
    publisher.serve(
        token_endpoint_auth_method="private_key_jwt",
        token_endpoint_auth_methods_supported=["none", "private_key_jwt"],
    )
    assert "access_token" in host.tokens()


def test_a_document_at_a_private_address_is_not_fetched(host, publisher, configure):
    configure(PRIVATE_HOSTS=[])
    assert "private address" in host.ask().context["message"]
    assert publisher.seen == []


def test_a_visitor_cannot_make_the_site_fetch_a_document(host, publisher):
    host.web.logout()
    assert host.ask()["Location"].startswith("/accounts/login/")
    assert host.redeem("code").status_code == 401
    assert publisher.seen == []


def test_a_bad_document_is_refused_with_its_cause(host, publisher):
    for changes, cause in [
        ({"client_id": f"{publisher.url}/other.json"}, "not its URL"),
        ({"client_name": None}, "client_name"),
        ({"token_endpoint_auth_method": "client_secret_post"}, "none"),
        ({"logo_uri": "x" * 20_000}, "longer than"),
        ({"redirect_uris": ["https://host.example/"], "caching": "no-cache"}, "redirect URI"),
    ]:
        publisher.serve(**changes)
        assert cause in host.ask().context["message"]
    publisher.routes["*"] = Reply(headers={"Location": "/moved.json"}, status=302)
    assert "302" in host.ask().context["message"]
    for path in ("", "/", "/a/../client.json", "/client.json#part"):
        assert "plain HTTPS URL" in host.ask(client_id=publisher.url + path).context["message"]
