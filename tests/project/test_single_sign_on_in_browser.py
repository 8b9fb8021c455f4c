"""A member's way through the OpenID provider."""

from django.contrib.auth.models import Group, Permission
from playwright.sync_api import expect

from tests.oauth.hosts import Host
from tests.support.admin_forms import press
from tests.support.catalogue import user

BUTTON = "Sign in with Example ID"


def test_a_member_reaches_their_account_and_can_then_choose_another(provider, browse):
    provider.claims = {"sub": "1", "preferred_username": "ada"}
    page = browse()
    page.goto("/")
    press(page, BUTTON)
    assert "prompt" not in provider.asked
    press(page, "Go on", "link")
    expect(page).to_have_url("/mcp-account/")
    page.go_back()
    press(page, "Go on", "link")
    expect(page).to_have_url("/mcp-account/")
    expect(page.get_by_role("link", name="Change your password")).to_have_count(0)
    page.goto("/accounts/password/")
    expect(page.get_by_role("main")).to_contain_text("has no password on this site")
    page.goto("/admin/")
    expect(page.get_by_role("button", name=BUTTON)).to_have_count(0)
    press(page, "Your account", "link")

    press(page, "Sign out")
    provider.claims = {"sub": "2", "preferred_username": "bob"}
    press(page, BUTTON)
    assert provider.asked["prompt"] == "login"
    press(page, "Go on", "link")
    expect(page.get_by_role("main")).to_contain_text("You are signed in as bob.")


def test_a_cancelled_sign_on_keeps_each_tabs_request(provider, server, browse):
    payroll = Group.objects.create(name="payroll")
    payroll.permissions.add(Permission.objects.get(codename="connect"))
    provider.claims = {"sub": "1", "groups": ["idp-pay"]}
    consent = Host(server, user()).consent_url()
    page = browse()
    tab = page.context.new_page()
    for each, url in ((page, consent), (tab, "/mcp-connect/")):
        each.goto(url)
        press(each, BUTTON)
    press(page, "Cancel", "link")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("cancelled")
    press(page, "Back to signing in", "link")
    press(page, BUTTON)
    press(page, "Go on", "link")
    expect(page).to_have_url(consent)
    expect(page.get_by_role("button", name="Allow")).to_be_visible()
