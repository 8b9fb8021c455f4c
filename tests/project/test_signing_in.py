"""Single sign-on, and the throttle on passwords."""

from datetime import timedelta

import httpx2
import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import Group, Permission, User
from django.utils import timezone
from joserfc.jwk import ECKey
from playwright.sync_api import expect

from tests.oauth.hosts import Host, give
from tests.project.provider import CLIENT_ID, sign_in
from tests.support.admin_forms import press
from tests.support.catalogue import user
from tests.support.declarations import migrate


def groups(account):
    return sorted(account.groups.values_list("name", flat=True))


def test_a_newcomer_signs_in_at_the_provider_and_reaches_consent(provider, server, browse):
    give("payroll", "pay:read")
    Group.objects.get().permissions.add(Permission.objects.get(codename="connect"))
    provider.claims = {"sub": "42", "preferred_username": "ada", "groups": ["idp-pay", "other"]}
    page = browse()
    page.goto(Host(server, user()).consent_url())
    press(page, "Sign in with Example ID")
    page.get_by_role("link", name="Go on").click()
    expect(page.get_by_label("pay:read")).to_be_checked()
    expect(page.get_by_role("main")).to_contain_text("You are signed in as ada.")
    ada = User.objects.get(username="ada")
    assert (groups(ada), ada.is_staff, ada.has_usable_password()) == (["payroll"], False, False)


def test_a_local_account_is_never_taken_over(provider, admin_user):
    claims = {"preferred_username": "ADMIN", "email": admin_user.email}
    _, first = sign_in(provider, **claims, email_verified=False)
    _, second = sign_in(provider, **claims, email_verified=True, sub="2")
    assert len({admin_user.pk, first.pk, second.pk}) == User.objects.count() == 3
    assert (first.email, second.email) == ("", admin_user.email)
    assert sign_in(provider, preferred_username="renamed")[1] == first


def test_each_login_sets_the_mapped_groups_and_leaves_the_others(provider, db, settings):
    _, account = sign_in(provider, groups=["idp-pay", "idp-hr", "editors"])
    assert groups(account) == ["payroll", "people"]
    account.groups.add(Group.objects.create(name="editors"))
    assert groups(sign_in(provider, groups="idp-hr")[1]) == ["editors", "people"]
    assert groups(sign_in(provider)[1]) == ["editors"]
    settings.OIDC_GROUPS_CLAIM = "realm.roles"
    provider.userinfo = {"realm": {"roles": ["idp-pay"]}}
    assert groups(sign_in(provider)[1]) == ["editors", "payroll"]


def test_a_renamed_group_still_follows_the_provider(provider, db):
    sign_in(provider, groups=["idp-pay"])
    Group.objects.update(name="salaries")
    assert groups(sign_in(provider, sub="2", groups=["idp-pay"])[1]) == ["salaries"]
    assert Group.objects.count() == 1
    Group.objects.create(name="payroll")
    assert groups(sign_in(provider, sub="3", groups=["idp-pay"])[1]) == ["salaries"]
    assert groups(sign_in(provider)[1]) == []


def test_migrate_ties_a_group_that_is_renamed_before_the_next_login(provider, db, capsys):
    _, account = sign_in(provider)
    account.groups.create(name="payroll")
    migrate()
    Group.objects.update(name="salaries")
    migrate(1)
    assert '"payroll" in OIDC_GROUPS is now called "salaries"' in capsys.readouterr().out
    assert groups(sign_in(provider)[1]) == []


def test_an_id_token_that_is_not_for_this_login_signs_nobody_in(provider, db, client):
    faults = [
        {"aud": "x"},
        {"aud": "x", "azp": CLIENT_ID},
        {"iss": "x"},
        {"nonce": "x"},
        {"exp": 1},
    ]
    for claims in faults:
        assert sign_in(provider, **claims)[0].status_code == 400, claims
    # In a browser that did not start the login.
    provider.claims = {"sub": "1"}
    assert client.get(provider.back).status_code == 400
    provider.signing_key = ECKey.generate_key("P-256", {"kid": "1"})
    assert sign_in(provider)[0].status_code == 400
    assert not User.objects.exists()


def test_an_inactive_user_stays_out_and_next_stays_on_the_site(provider, db):
    assert sign_in(provider, next="https://other.example/")[0]["Location"] == "/"
    User.objects.update(is_active=False)
    response, account = sign_in(provider)
    assert (response.status_code, account.is_authenticated) == (403, False)


def test_the_button_is_on_both_login_pages_only_with_a_provider(provider, db, client, settings):
    pages = ("/accounts/login/", "/admin/login/")
    assert all("Example ID" in client.get(page).text for page in pages)
    settings.OIDC_ISSUER = f"{provider.url}/wrong"
    assert client.get("/accounts/sso/").status_code == 400
    settings.OIDC_ISSUER = ""
    assert not any("Example ID" in client.get(page).text for page in pages)
    assert client.get("/accounts/sso/").status_code == 404


@pytest.mark.parametrize("page", ["/accounts/login/", "/admin/login/"])
def test_failed_logins_lock_a_name_at_one_address_behind_a_proxy(server, page):
    user(is_staff=True)
    csrf = "c" * 32
    with httpx2.Client(base_url=server.url, verify=False) as proxy:

        def attempt(password, address="192.0.2.1"):
            form = {"username": "reader", "password": password, "csrfmiddlewaretoken": csrf}
            headers = {"X-Forwarded-For": address, "Cookie": f"csrftoken={csrf}"}
            return proxy.post(page, data=form, headers=headers)

        assert [attempt("a-guess").status_code for _ in range(5)] == [200] * 4 + [429]
        assert "Too many failed attempts" in attempt("reader").text
        assert attempt("reader", "192.0.2.2").status_code == 302
        assert attempt("reader", "192.0.2.2, 192.0.2.1").status_code == 429
        assert "a-guess" not in str(list(AccessAttempt.objects.values()))
        AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
        assert attempt("reader").status_code == 302
