"""The authorization endpoint."""

import pytest
from django.test import Client
from playwright.sync_api import expect

from mcp_resources.oauth.models import Grant
from tests.oauth.hosts import CALLBACK, give, query
from tests.support.admin_forms import press
from tests.support.catalogue import user
from tests.support.web import Reply, web_server


def test_a_user_who_is_not_staff_signs_in_and_grants_some_scopes(host, browse):
    give("payroll", "pay:read", "pay:write")
    host.client_id = host.register(client_name="<b>Note\u202ebook</b>").json()["client_id"]
    page = browse()
    with web_server({"*": Reply(b"Done")}) as listener:
        page.goto(host.consent_url(redirect_uri=(back := f"{listener.url}/callback")))
        page.get_by_label("Username").fill("reader")
        page.get_by_label("Password").fill("reader")
        press(page, "Sign in")
        expect(page.get_by_role("main")).to_contain_text("<b>Notebook</b> wants")
        expect(page.get_by_role("main")).to_contain_text("a program on this computer")
        page.get_by_label("pay:write").uncheck()
        press(page, "Allow")
    answer = query(page.url)
    assert (answer["state"], answer["iss"]) == ("s t&te", f"{host.url}/mcp-oauth")
    assert host.redeem(answer["code"], redirect_uri=back).json()["scope"] == "pay:read"


def test_a_denial_reaches_the_client_and_grants_nothing(host):
    back = host.web.post(host.consent_url(), {"deny": ""})["Location"]
    assert back.startswith(f"{CALLBACK}?")
    issuer = f"{host.url}/mcp-oauth"
    assert query(back) == {"error": "access_denied", "state": "s t&te", "iss": issuer}
    assert not Grant.objects.exists()


def test_a_user_without_the_permission_to_connect_cannot_consent(host):
    host.web.force_login(user("shopper"))
    for response in (host.ask(), host.allow()):
        assert response.status_code == 403
        assert "mcp_resources.connect" in response.text
    assert not Grant.objects.exists()


def test_consent_needs_the_pages_own_form_and_cannot_be_framed(host):
    assert host.ask()["X-Frame-Options"] == "DENY"
    strict = Client(enforce_csrf_checks=True, headers=host.web.headers)
    strict.force_login(host.user)
    assert strict.post(host.consent_url(), {"allow": ""}).status_code == 403


def test_a_faulty_request_is_explained_and_redirects_nowhere_by_itself(host):
    faults = [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge": "é" * 43}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": "code token"}, "unauthorized_client"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"resource": f"{host.url}/api/mcp/"}, "invalid_target"),
        ({"resource": f"{host.url}/mcp#part"}, "invalid_target"),
        ({"resource": "http://["}, "invalid_target"),
        ({"redirect_uri": "https://other.example/callback"}, None),
        ({"redirect_uri": f"{CALLBACK}/more"}, None),
        ({"redirect_uri": "http://127.0.0.1:7777@other.example/callback"}, None),
        ({"redirect_uri": "http://127.0.0.1:99999/callback"}, None),
        ({"client_id": "unknown\0"}, None),
        ({"client_id": None}, None),
    ]
    for changes, error in faults:
        for response in (host.ask(**changes), host.allow(**changes)):
            assert response.status_code == 400, changes
            back = response.context["back"]
            assert (back and query(back)["error"]) == error, changes
    assert host.web.get(host.consent_url() + "&x=%zz").status_code == 400
    assert not Grant.objects.exists()


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        (None, "pay:read pay:write"),
        ("claudeai openid offline_access", "pay:read pay:write"),
        ("pay:read hr catalogue:manage unknown", "pay:read"),
        ("hr", ""),
    ],
)
def test_a_user_grants_only_what_was_asked_of_their_groups_scopes(host, asked, given):
    give("payroll", "pay:read", "pay:write", "catalogue:manage")
    give("people", "hr")
    host.user.is_superuser = True
    host.user.save()
    assert host.ask(scope=asked).context["scopes"] == given.split()
    tokens = host.tokens(["pay:read", "pay:write", "hr", "catalogue:manage"], scope=asked)
    assert tokens["scope"] == host.refresh(tokens, scope=asked).json()["scope"] == given
    bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
    assert host.web.get("/api/mcp/tags/", headers=bearer).status_code == 403
