"""What a user who is not staff can do, on the bundled site."""

import pytest
from playwright.sync_api import expect

from mcp_resources.models import Token
from tests.oauth.hosts import Host, give, query
from tests.support.admin_forms import press
from tests.support.catalogue import token, user
from tests.support.web import Reply, web_server

NEW_PASSWORD = "a long new phrase"


def sign_in(page, name, password=None, button="Sign in"):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password or name)
    press(page, button)


def shows(page, text):
    expect(page.locator("body")).to_contain_text(text)


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


@pytest.fixture
def host(server):
    return Host(server, user("ann", permissions=["connect"], groups=["payroll"]))


def test_a_member_signs_in_at_the_root_connects_a_host_and_signs_out(host, browse):
    page = browse()
    page.goto("/")
    sign_in(page, "ann", "wrong")
    expect(page.get_by_role("alert")).to_contain_text("correct username and password")
    sign_in(page, "ann")
    expect(page).to_have_url("/mcp-account/")
    expect(page.get_by_role("link", name="Admin")).to_have_count(0)
    press(page, "Connect a host", "link")
    expect(page.locator("#endpoint")).to_have_text(f"{host.url}/mcp")
    press(page, "Sign out")
    for _ in range(2):
        page.go_back()
        expect(page.get_by_role("heading")).to_have_text("Sign in")
    user("bob")
    sign_in(page, "bob")
    shows(page, "You cannot connect a host yet")


def test_a_member_at_the_admins_login_is_led_to_their_account(host, browse):
    page = browse()
    page.goto("/admin/")
    sign_in(page, "ann", button="Log in")
    shows(page, "the admin is only for staff")
    press(page, "Your account", "link")
    shows(page, "Your tokens")
    page.goto("/admin/")
    press(page, "Use another account")
    user("boss", is_staff=True)
    sign_in(page, "boss", button="Log in")
    expect(page).to_have_url("/admin/")


@pytest.mark.parametrize(("path", "button"), [("/", "Sign in"), ("/admin/", "Log in")])
def test_signing_in_from_a_second_tab_goes_on_or_explains(browse, path, button):
    user("boss", is_staff=True), user("bob", is_staff=True)
    page = browse()
    page.goto(path)
    same, other = second_tab(page), second_tab(page)
    for tab in (page, same):
        sign_in(tab, "boss", button=button)
        expect(tab).to_have_url("/admin/")
    sign_in(other, "bob", button=button)
    shows(other, "That page was out of date")
    shows(other, "You are signed in as boss.")


def test_a_member_revokes_a_grant_and_a_token_and_they_stop_working(host, browse):
    secrets = {"Notebook": host.tokens()["access_token"], "<i>Pad": token("ann", name="<i>Pad")}
    token("bob", name="Bob's")
    page = browse(host.user)
    page.goto("/")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(2)

    def status(secret):
        bearer = {"Authorization": f"Bearer {secret}"}
        return host.web.post("/api/mcp/tickets/", headers=bearer).status_code

    for name, secret in secrets.items():
        tab = second_tab(page)
        assert status(secret) == 200
        press(page, f"Revoke {name}")
        expect(page.get_by_role("status")).to_have_text(f"Revoked “{name}”.")
        assert status(secret) == 401
        press(tab, f"Revoke {name}")
        expect(tab.get_by_role("status")).to_contain_text("no access to your account now")
        page.reload()
        expect(page.get_by_role("status")).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    assert [each.name for each in Token.objects.all() if each.is_valid] == ["Bob's"]


def test_a_new_password_keeps_this_browser_signed_in_and_no_other(host, browse):
    page, elsewhere = browse(host.user), browse(host.user)
    page.goto("/")
    press(page, "Change your password", "link")
    tab = second_tab(page)

    def change(page, old, new):
        page.get_by_label("Old password").fill(old)
        page.get_by_label("New password:").fill(new)
        page.get_by_label("New password confirmation").fill(new)
        press(page, "Change password")

    change(page, "ann", "short")
    expect(page.get_by_role("alert")).to_contain_text("too short")
    change(page, "ann", NEW_PASSWORD)
    shows(page, "Your password is changed.")
    page.reload()
    shows(page, "You are signed in as ann.")
    change(tab, "ann", "yet another phrase")
    expect(tab.get_by_role("alert")).to_contain_text("old password was entered incorrectly")
    elsewhere.goto("/")
    sign_in(elsewhere, "ann", NEW_PASSWORD)
    shows(elsewhere, "You are signed in as ann.")


def test_consent_follows_a_switch_of_account_and_enter_allows(host, browse):
    give("payroll", "pay:read")
    page = browse(user("bob"))
    with web_server({"*": Reply(b"Done")}) as listener:
        page.goto(host.consent_url(redirect_uri=(back := f"{listener.url}/callback")))
        shows(page, "Your account lacks the permission")
        press(page, "Use another account")
        user("cy", permissions=["connect"])
        sign_in(page, "cy")
        tab = second_tab(page)
        press(page, "Use another account")
        sign_in(page, "ann")

        # This tab still says that Cy is asked, so it must grant nothing in Ann's name.
        press(tab, "Allow")
        shows(tab, "That page was out of date")
        assert not host.user.mcp_grants.exists()
        press(tab, "Open the page again", "link")
        shows(tab, "You are signed in as ann.")
        with tab.expect_navigation():
            tab.get_by_label("pay:read").press("Enter")
    answer = query(tab.url)
    assert answer["state"] == "s t&te"
    assert host.redeem(answer["code"], redirect_uri=back).json()["scope"] == "pay:read"
