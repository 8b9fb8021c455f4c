"""Tokens, tickets and the site's own sign-in."""

import json
import time
from datetime import timedelta

import httpx2
import pytest
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_out
from django.contrib.sessions.models import Session
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from websockets.exceptions import InvalidStatus

from mcp_resources.actions import tokens
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.auth import credential_cache
from mcp_resources.auth.verification import Authorization
from mcp_resources.db.changes import log
from mcp_resources.models import Ticket, Token
from mcp_resources.server import runtime
from tests.support.catalogue import only, publish, token, user
from tests.support.clients import RpcFailure
from tests.support.servers import eventually

SESSION = "rest_framework.authentication.SessionAuthentication"
BASIC = "rest_framework.authentication.BasicAuthentication"


def post(server, path, secret=None, **headers):
    if secret:
        headers["Authorization"] = f"Bearer {secret}"
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    return httpx2.post(server.url + path, json=ping, headers=headers, verify=False)


def ticket(server, secret=None, **headers):
    return "/mcp?ticket=" + post(server, "/api/mcp/tickets/", secret, **headers).json()["ticket"]


@pytest.fixture
def cookie(client, configure, server):
    configure(AUTHENTICATION_CLASSES=[SESSION, BASIC])
    client.force_login(user(permissions=["connect"]))
    return {"Cookie": f"sessionid={client.cookies['sessionid'].value}"}


def test_no_credentials_get_a_challenge(server, dial):
    for path in ("/mcp", "/mcp/some-collection", "/api/mcp/tickets/"):
        response = post(server, path)
        assert response.status_code == 401
        assert response.headers["WWW-Authenticate"].startswith("Bearer")
    with pytest.raises(InvalidStatus, match="401"):
        dial(None)


@pytest.mark.parametrize("wrong", ["mcp_wrong", "wrong", "mcp_"])
def test_a_wrong_token_is_never_anonymous(configure, server, dial, wrong):
    configure(ALLOW_ANONYMOUS=True)
    assert post(server, "/mcp").status_code == 200
    response = post(server, "/mcp", wrong)
    assert response.status_code == 401
    assert 'error="invalid_token"' in response.headers["WWW-Authenticate"]
    for refused in (lambda: dial(wrong), lambda: dial(None, path=f"/mcp?ticket={wrong}")):
        with pytest.raises(InvalidStatus, match="401"):
            refused()


def deactivate():
    account = User.objects.get()
    account.is_active = False
    account.save()


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        (lambda: tokens.revoke(Token.objects.all(), user=SYSTEM), "revoked"),
        (lambda: Token.objects.all().delete(), "not valid"),
        (lambda: User.objects.all().delete(), "not valid"),
        (deactivate, "not active"),
    ],
)
def test_the_end_of_a_credential_closes_its_sockets_and_those_of_its_tickets(
    server, dial, end, reason
):
    secret = token()
    clients = [dial(secret), dial(None, path=ticket(server, secret))]
    end()
    assert reason in post(server, "/mcp", secret).json()["error"]["message"]
    for client in clients:
        assert client.closed.wait(20)
        assert client.socket.close_code == 1008
        assert reason in client.socket.close_reason


def test_a_socket_closes_when_its_token_expires(dial):
    dial().resources()
    client = dial(token(expires_at=timezone.now() + timedelta(seconds=1.5)))
    assert client.closed.wait(20)
    assert "expired" in client.socket.close_reason


def test_a_change_that_sends_no_signal_is_found_by_the_next_check(dial, monkeypatch):
    monkeypatch.setattr(credential_cache, "RECHECK_SECONDS", 0.1)
    client = dial()
    User.objects.update(is_active=False)
    assert client.closed.wait(20)


def test_a_group_change_applies_to_the_next_request(dial, transport):
    publish("docs://pay", access=only("hr"))
    client = dial("new", transport)
    assert not client.finds("docs://pay")
    account = user(groups=["hr"])
    assert client.finds("docs://pay")
    account.groups.get().user_set.clear()
    assert not client.finds("docs://pay")


def test_a_ticket_carries_its_scopes_and_works_once_within_a_minute(server, dial):
    publish("docs://pay", access={"scopes": ["pay"]})
    secret = token(scopes=["pay"])
    used, late = ticket(server, secret), ticket(server, secret)
    stored = str(list(Ticket.objects.values()))
    assert secret not in stored
    assert used.partition("=")[2] not in stored
    assert dial(None, path=used).finds("docs://pay")
    Ticket.objects.update(expires_at=timezone.now())
    for path in (used, late):
        with pytest.raises(InvalidStatus, match="401"):
            dial(None, path=path)


def test_a_login_cookie_works_from_the_sites_own_pages_until_logout(server, dial, cookie, client):
    with pytest.raises(InvalidStatus, match="403"):
        dial(None, headers=cookie | {"Origin": "https://elsewhere.example"})
    foreign = post(server, "/api/mcp/tickets/", Origin="https://elsewhere.example", **cookie)
    assert foreign.status_code == 403
    sockets = [
        dial(None, headers=cookie | {"Origin": server.url}),
        dial(None, path=ticket(server, **cookie)),
    ]
    assert [each.resources() for each in sockets] == [{}, {}]
    client.logout()
    assert all(each.closed.wait(20) for each in sockets)


def test_signing_in_needs_the_permission_to_connect(server, dial, cookie):
    basic = {"Authorization": "Basic cmVhZGVyOnJlYWRlcg=="}
    socket = dial(None, headers=basic)
    User.objects.get().user_permissions.clear()
    assert socket.closed.wait(20)
    for headers in (cookie, basic):
        response = post(server, "/mcp", **headers)
        assert response.status_code == 403
        assert "mcp_resources.connect" in response.text


def test_a_login_cookie_is_no_credential_by_default(server, client):
    client.force_login(user(is_superuser=True))
    cookie = f"sessionid={client.cookies['sessionid'].value}"
    assert post(server, "/mcp", Cookie=cookie).status_code == 401


def test_a_login_raises_no_change(transactional_db, client):
    user()
    before = log.head()
    assert client.login(username="reader", password="reader")
    assert log.head() == before


def test_a_caller_past_the_rate_is_told_when_to_retry_and_others_go_on(configure, server, dial):
    configure(RATE_LIMIT=0.01, RATE_BURST=3)
    secret = token()
    client = dial(secret)
    assert [client.resources() for _ in range(3)] == [{}] * 3
    with pytest.raises(RpcFailure, match="Too many requests") as refused:
        client.resources()
    assert refused.value.code == 1429
    response = post(server, "/mcp", secret)
    assert response.status_code == 429
    assert 0 < int(response.headers["Retry-After"]) <= 100
    assert dial(token("other")).resources() == {}


def test_a_request_whose_body_is_slow_gets_the_groups_that_its_user_has_by_then(server, dial):
    async def waiting():
        return runtime.current_runtime().connection_limits.expected

    publish("docs://pay", access=only("hr"))
    read = {"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": "docs://pay"}}

    def body():
        yield b" "
        eventually(lambda: server.run(waiting()))
        User.objects.get(username="reader").groups.clear()
        dial(token("other")).resources()
        yield json.dumps(read).encode()

    headers = {"Authorization": f"Bearer {token(groups=['hr'])}"}
    reply = httpx2.post(f"{server.url}/mcp", content=body(), headers=headers, verify=False).json()
    assert reply["error"]["message"] == "Resource not found"


def test_a_session_that_ends_just_after_its_logout_is_announced_is_refused(
    server, cookie, monkeypatch
):
    monkeypatch.setattr(credential_cache, "SECOND_CHECK_SECONDS", 1)
    assert post(server, "/mcp", **cookie).status_code == 200
    user_logged_out.send(User, request=HttpRequest(), user=user())
    assert post(server, "/mcp", **cookie).status_code == 200
    Session.objects.all().delete()
    time.sleep(credential_cache.SECOND_CHECK_SECONDS)
    assert post(server, "/mcp", **cookie).status_code == 401


class Provider(BaseAuthentication):
    """Takes any key, and does not look at the expiry that it passes on."""

    expires_at = None
    broken = False

    def authenticate(self, request):
        if self.broken:
            raise ConnectionError("no answer from the provider")
        return User.objects.get(), Authorization(expires_at=self.expires_at)


@pytest.fixture
def key(configure, server):
    configure(AUTHENTICATION_CLASSES=[f"{__name__}.Provider"])
    user(permissions=["connect"])
    return {"X-API-Key": "any"}


def test_a_class_that_crashes_refuses_its_own_callers_and_delays_no_revocation(
    server, dial, key, monkeypatch, caplog
):
    theirs, ours = dial(None, headers=key), dial()
    monkeypatch.setattr(Provider, "broken", True)
    tokens.revoke(Token.objects.all(), user=SYSTEM)
    assert ours.closed.wait(20)
    assert theirs.closed.wait(20)
    response = post(server, "/mcp", **key)
    assert response.status_code == 503
    assert "provider" not in response.text
    assert "no answer from the provider" in caplog.text


def test_the_expiry_that_a_class_gives_is_enforced(server, key, monkeypatch):
    monkeypatch.setattr(Provider, "expires_at", timezone.now())
    response = post(server, "/mcp", **key)
    assert response.status_code == 401
    assert "expired" in response.text
