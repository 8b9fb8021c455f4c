"""The provider has to vouch for its users every day."""

import threading
import time
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, Permission
from django.db.models import F
from django.test import Client

from mcp_resources.core import threads
from project import revalidation
from project.models import Identity
from tests.oauth.hosts import Host
from tests.project.provider import sign_in
from tests.support import catalogue


class Member:
    """A user of the provider, with a token, a host and a login session."""

    def __init__(self, provider, server):
        self.provider = provider
        self.user = self.sign_in()
        Group.objects.get().permissions.add(Permission.objects.get(codename="connect"))
        self.token = catalogue.token("ada", scopes=["catalogue:manage"])
        self.host = Host(server, self.user)
        self.tokens = self.host.tokens()

    def sign_in(self):
        return sign_in(self.provider, preferred_username="ada", groups=["idp-pay"])[1]

    def use_token(self):
        headers = {"Authorization": f"Bearer {self.token}"}
        return Client().post("/api/mcp/tickets/", headers=headers).status_code

    def refresh(self):
        answer = self.host.refresh(self.tokens)
        if answer.status_code == 200:
            self.tokens = answer.json()
        return answer.json().get("error")

    def is_signed_in(self):
        return self.host.ask().status_code == 200

    def has_access(self):
        return self.use_token() == 200, self.refresh() is None, self.is_signed_in()


ALL, NONE = (True,) * 3, (False,) * 3


def wait(**period):
    delta = timedelta(**period)
    Identity.objects.update(confirmed_at=F("confirmed_at") - delta, asked_at=F("asked_at") - delta)


@pytest.fixture
def ada(provider, server):
    return Member(provider, server)


def test_a_removed_user_loses_tokens_hosts_and_sessions_within_a_day(ada, provider, dial):
    provider.refresh_tokens.clear()
    wait(days=1)
    assert (ada.use_token(), ada.refresh(), ada.is_signed_in()) == (401, "invalid_grant", False)
    for token in (ada.token, ada.tokens["access_token"]):
        with pytest.raises(Exception, match="401"):
            dial(token)


def test_a_user_whom_the_provider_still_knows_notices_nothing(ada):
    for _day in range(3):
        wait(days=1)
        assert ada.has_access() == ALL


def test_a_group_lost_at_the_provider_goes_without_a_login(ada, provider):
    provider.claims["groups"] = []
    wait(hours=2)
    assert ada.use_token() == 200
    deadline = time.monotonic() + 5
    while ada.user.groups.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not ada.user.groups.exists()


def test_parallel_requests_both_wait_for_a_slow_provider(ada, monkeypatch):
    refresh, asking = revalidation._refresh, threading.Event()

    def slowly(identity):
        asking.set()
        time.sleep(0.4)
        return refresh(identity)

    monkeypatch.setattr(revalidation, "_refresh", slowly)
    wait(days=2)
    first = threads.pool("provider", 8).submit(ada.use_token)
    assert asking.wait(5)
    assert (ada.use_token(), first.result()) == (200, 200)


def test_an_outage_only_suspends_access(ada, provider, monkeypatch):
    monkeypatch.setattr(revalidation, "WAIT_SECONDS", 0.5)
    provider.is_down = True
    wait(days=1)
    assert (ada.use_token(), ada.refresh()) == (503, "temporarily_unavailable")
    assert not ada.is_signed_in()
    provider.is_down = False
    monkeypatch.setattr(revalidation, "WAIT_SECONDS", 3)
    wait(minutes=2)
    assert ada.has_access() == ALL


def test_without_refresh_tokens_a_daily_login_keeps_credentials_working(provider, server):
    provider.scopes.remove("offline_access")
    ada = Member(provider, server)
    wait(hours=22)
    assert ada.has_access() == ALL
    wait(hours=2)
    assert ada.has_access() == NONE
    ada.sign_in()
    assert (ada.use_token(), ada.refresh()) == (200, None)


def test_a_refresh_that_says_nothing_of_groups_does_not_keep_them_alive(ada, provider):
    provider.refreshes_id_tokens, provider.userinfo = False, {"groups": ["idp-pay"]}
    wait(days=1)
    assert ada.has_access() == ALL
    provider.userinfo = {}
    wait(days=1)
    assert ada.has_access() == NONE


def test_a_user_with_a_local_password_is_unaffected(ada, provider):
    ada.user.set_password("a local one")
    ada.user.save()
    ada.host.web.force_login(ada.user)
    provider.refresh_tokens.clear()
    wait(days=2)
    assert ada.has_access() == ALL


def test_the_providers_token_is_stored_encrypted_and_a_lost_key_needs_a_login(ada, settings):
    (token,) = ada.provider.refresh_tokens
    assert token not in str(Identity.objects.values().get())
    settings.SECRET_KEY = "another"
    wait(days=1)
    assert ada.use_token() == 401
