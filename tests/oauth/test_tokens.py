"""Codes and tokens, at the token endpoint and at MCP's."""

import logging
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import httpx2
import pytest
from bs4 import BeautifulSoup
from django.core.serializers import serialize
from django.db import connection, transaction
from django.utils import timezone
from websockets.exceptions import InvalidStatus

from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.db import pruning
from mcp_resources.models import Audit
from mcp_resources.oauth import grants
from mcp_resources.oauth.models import Client, Grant, RevokedGrant, Secret
from tests.oauth.hosts import give
from tests.support.admin_forms import inputs
from tests.support.catalogue import publish
from tests.support.servers import eventually


def status(host, tokens, path="/mcp", **headers):
    """That of a handshake with the access token."""
    client = {"name": "tests", "version": "1"}
    params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
    headers["Authorization"] = f"Bearer {tokens['access_token']}"
    return httpx2.post(host.url + path, json=message, headers=headers, verify=False).status_code


def error(response):
    return response.json()["error"]


def test_no_other_grant_exists(host):
    registered = host.register(
        token_endpoint_auth_method="client_secret_post",
        grant_types=["authorization_code", "client_credentials", "password"],
    ).json()
    assert registered["grant_types"] == ["authorization_code", "refresh_token"]
    client = {key: registered[key] for key in ("client_id", "client_secret")}
    for kind in ("client_credentials", "password", "implicit", None):
        response = host.post(grant_type=kind, username="reader", password="reader", **client)
        assert error(response) == "unsupported_grant_type"
    assert not Secret.objects.exists()


def test_a_code_needs_its_verifier_client_address_and_resource(host):
    code = host.code()
    for changes, expected in [
        ({"code_verifier": None}, "invalid_request"),
        ({"code_verifier": "é" * 50}, "invalid_grant"),
        ({"client_id": host.register().json()["client_id"]}, "invalid_grant"),
        ({"client_id": "\0"}, "invalid_client"),
        ({"client_id": None, "client": "x"}, "invalid_client"),
        ({"headers": {"Authorization": "Basic é"}}, "invalid_client"),
        ({"redirect_uri": "http://127.0.0.1:1/callback"}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"resource": f"{host.url}/mcp/pay"}, "invalid_target"),
    ]:
        assert error(host.redeem(code, **changes)) == expected, changes
    assert error(host.refresh({"refresh_token": code})) == "invalid_grant"
    response = host.redeem(code, resource=f"{host.url.upper()}/mcp/", redirect_uri=None)
    assert response["Cache-Control"] == "no-store"
    assert status(host, response.json()) == 200


def test_a_confidential_client_needs_its_secret(host):
    registered = host.register(token_endpoint_auth_method=None).json()
    host.client_id = registered["client_id"]
    code = host.code()
    assert host.redeem(code).status_code == 401
    assert host.redeem(code, client_secret="wrong").status_code == 401
    assert host.redeem(code, client_secret=registered["client_secret"]).status_code == 200


def test_a_second_use_of_a_code_ends_its_tokens(host):
    tokens = host.redeem(code := host.code()).json()
    assert error(host.redeem(code)) == "invalid_grant"
    assert status(host, tokens) == 401


def test_two_uses_of_a_code_at_once_end_its_tokens(host):
    found = grants.find(code := host.code(), Secret.Kind.CODE)
    assert host.redeem(code).status_code == 200
    assert not grants.exchange(found, "access", "refresh", [])
    assert not Grant.objects.exists()


def test_a_revocation_during_a_refresh_ends_the_new_tokens_too(host):
    def revoke():
        try:
            Grant.objects.all().delete()
        finally:
            connection.close()

    tokens = host.tokens()
    with ThreadPoolExecutor() as pool:
        with transaction.atomic():
            tokens = host.refresh(tokens).json()
            wait([revoking := pool.submit(revoke)], 0.3)
        revoking.result()
    assert status(host, tokens) == 401


def test_refresh_tokens_rotate_and_a_late_second_use_ends_the_grant(host):
    give("payroll", "a", "b", "c")
    first = host.tokens(["a", "b"])
    narrow = host.refresh(first, scope="a c").json()
    assert narrow["scope"] == "a"
    assert error(host.refresh(first)) == "invalid_grant"
    latest = host.refresh(narrow).json()
    assert latest["scope"] == "a b"
    assert status(host, latest) == 200
    assert status(host, {"access_token": latest["refresh_token"]}) == 401
    Secret.objects.exclude(spent_at=None).update(spent_at=timezone.now() - timedelta(minutes=1))
    assert error(host.refresh(first)) == "invalid_grant"
    assert error(host.refresh(latest)) == "invalid_grant"
    eventually(lambda: status(host, latest) == 401)


def test_codes_and_tokens_expire_and_lapsed_grants_are_cleared(host):
    tokens, code = host.tokens(), host.code()
    for model in (Secret, Grant):
        model.objects.update(expires_at=timezone.now())
    assert status(host, tokens) == 401
    assert error(host.refresh(tokens)) == error(host.redeem(code)) == "invalid_grant"
    host.code()
    pruning.prune()
    assert (Grant.objects.count(), Secret.objects.count()) == (1, 1)


def test_a_token_for_another_audience_is_refused(host, server):
    tokens = host.tokens(resource=None)
    assert status(host, tokens) == 200
    assert status(host, tokens, Host=f"localhost:{server.port}") == 401
    assert status(host, tokens, Host="127.0.0.1:1") == 401


def test_a_token_for_a_collection_opens_nothing_else(host, dial):
    publish("docs://pay", tags=["pay"])
    for slug in ("pay", "other"):
        collections.save({"slug": slug, "tags": ["pay"]}, None, user=SYSTEM)
    narrow, wide = host.tokens(resource=f"{host.url}/mcp/pay"), host.tokens()
    paths = ("/mcp/pay", "/mcp", "/mcp/other")
    assert [status(host, narrow, path) for path in paths] == [200, 401, 401]
    assert [status(host, wide, path) for path in paths] == [200, 200, 200]
    bearer = {"Authorization": f"Bearer {narrow['access_token']}"}

    def with_ticket(path):
        ticket = host.web.post("/api/mcp/tickets/", headers=bearer).json()["ticket"]
        return dial(None, path=f"{path}?ticket={ticket}")

    assert with_ticket("/mcp/pay").text("docs://pay") == "hello"
    with pytest.raises(InvalidStatus, match="401"):
        with_ticket("/mcp")


def deactivate(host, tokens, admin):
    host.user.is_active = False
    host.user.save()


def revoke_in_admin(host, tokens, admin):
    page, grant = "/admin/mcp_oauth/grant/", Grant.objects.get()
    assert "Notebook" in admin.get(f"{page}{grant.pk}/change/").text
    admin.post(page, {"action": "revoke", "_selected_action": grant.pk})


def test_the_audit_trail_names_the_client(host, dial, server):
    dial(host.redeem(host.code()).json()["access_token"]).finds("docs://pay")
    server.reset()
    row = Audit.objects.get()
    assert (row.client, row.credential) == ("Notebook", Client.objects.get().client_id)


def test_the_admin_shows_a_grants_true_state_and_who_ended_it(host, admin_client):
    def column(page, name):
        html = admin_client.get(f"/admin/mcp_oauth/{page}/").text
        return [cell.text for cell in BeautifulSoup(html, "lxml").select(f".field-{name}")]

    host.post("revoke", token=host.redeem(host.code()).json()["refresh_token"])
    host.redeem(code := host.code())
    host.redeem(code)
    host.redeem(host.code())
    assert column("grant", "state") == ["Valid"]
    deactivate(host, None, None)
    assert column("grant", "state") == ["Owner deactivated"]
    revoke_in_admin(host, None, admin_client)
    causes = [RevokedGrant.Cause.REUSE.label, RevokedGrant.Cause.CLIENT.label]
    assert column("revokedgrant", "revoker") == ["admin", *causes]


@pytest.mark.parametrize(
    ("end", "refusal"),
    [
        (deactivate, 401),
        (revoke_in_admin, 401),
        (lambda host, tokens, admin: host.post("revoke", token=tokens["refresh_token"]), 401),
        (lambda host, tokens, admin: host.user.user_permissions.clear(), 403),
    ],
)
def test_the_end_of_a_grant_or_of_its_users_rights_closes_its_sockets(
    host, dial, admin_client, end, refusal
):
    tokens = host.tokens()
    socket = dial(tokens["access_token"])
    end(host, tokens, admin_client)
    # Sooner than the check that comes with no signal.
    assert socket.closed.wait(10)
    assert status(host, tokens) == refusal
    assert error(host.refresh(tokens)) == "invalid_grant"


def test_a_client_cannot_revoke_anothers_token(host):
    tokens, other = host.tokens(), host.register().json()["client_id"]
    assert host.post("revoke", token=tokens["access_token"], client_id=other).status_code == 200
    assert status(host, tokens) == 200


def test_a_scope_goes_with_the_group_or_when_an_operator_takes_it_back(host, dial, admin_client):
    for scope in ("a", "b"):
        publish(f"docs://{scope}", access={"scopes": [scope]})
    page, group = "/admin/mcp_oauth/groupscopes/", host.user.groups.get()
    for bad, cause in (("catalogue:manage", "never be granted"), ('"', "a scope")):
        assert cause in admin_client.post(f"{page}add/", {"group": group.pk, "scopes": bad}).text
    admin_client.post(f"{page}add/", {"group": group.pk, "scopes": "b, a"})
    socket = dial(host.tokens(["a", "b"])["access_token"])
    assert socket.finds("docs://b")
    change = f"{page}{group.mcp_scopes.pk}/change/"
    assert inputs(admin_client.get(change))["scopes"] == ["a, b"]
    admin_client.post(change, {"group": group.pk, "scopes": "a"})
    eventually(lambda: not socket.finds("docs://b"), 10)
    assert socket.finds("docs://a")
    host.user.groups.clear()
    eventually(lambda: not socket.finds("docs://a"), 10)


def test_no_secret_is_logged_or_stored(host, caplog):
    caplog.set_level(logging.DEBUG)
    registered = host.register(token_endpoint_auth_method="client_secret_post").json()
    host.client_id, secret = registered["client_id"], registered["client_secret"]
    first = host.redeem(code := host.code(), client_secret=secret).json()
    second = host.refresh(first, client_secret=secret).json()
    assert status(host, second) == 200
    kept = serialize("json", [*Client.objects.all(), *Grant.objects.all(), *Secret.objects.all()])
    host.post("revoke", token=second["access_token"], client_secret=secret)
    issued = [each[key] for each in (first, second) for key in ("access_token", "refresh_token")]
    assert [each for each in (secret, code, *issued) if each in caplog.text + kept] == []
    logging.getLogger("oauthlib.oauth2.rfc6749.endpoints.token").debug("the site's own")
    assert "the site's own" in caplog.text
