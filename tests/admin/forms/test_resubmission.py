"""A POST whose answer is a page does its work once, however often it is sent."""

from datetime import timedelta

from django.contrib.admin.models import LogEntry
from django.utils import timezone
from playwright.sync_api import expect

from mcp_resources.models import Token
from tests.support.admin_forms import ROOT, inputs, messages, press, send

ADD = ROOT + "token/add/"


def test_reloading_a_new_token_issues_no_other_and_hides_the_secret(page):
    page.goto(ADD)
    press(page, "Save")
    secret = page.locator("#secret").inner_text()
    page.reload()
    expect(page.get_by_role("heading", name="View token")).to_be_visible()
    assert secret not in page.content()
    assert Token.objects.count() == 1


def test_a_token_form_that_is_sent_twice_shows_one_working_token(admin_client, dial):
    values = inputs(admin_client.get(ADD))
    first, second = (admin_client.post(ADD, values).context["secret"] for _ in range(2))
    assert first == second
    assert dial(second).resources() == {}
    assert (Token.objects.count(), LogEntry.objects.count()) == (1, 1)


def test_a_token_form_that_is_sent_again_later_shows_no_secret(admin_client):
    values = inputs(admin_client.get(ADD))
    admin_client.post(ADD, values)
    Token.objects.update(created_at=timezone.now() - timedelta(minutes=2))
    again = admin_client.post(ADD, values)
    assert again.status_code == 302
    assert "issued its token already" in messages(again)[0]
    assert Token.objects.count() == 1


def test_two_token_forms_with_the_same_values_issue_two_tokens(admin_client):
    assert len({send(admin_client, ADD).context["secret"] for _ in range(2)}) == 2
