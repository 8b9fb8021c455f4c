"""The admin's front page shows each operator what needs their attention."""

from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from mcp_resources.actions.entries import reviews
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.admin import attention
from mcp_resources.models import DataSource, Entry, SyncState, Usage
from tests.support import catalogue
from tests.support.admin_forms import ROOT, press
from tests.teams.operators import Team

NOTHING = "Nothing in the catalogue needs your attention."


def troubled(name):
    """A team with one concern of each kind."""
    team, now = Team(name), timezone.now()
    reviews.submit([catalogue.draft(f"docs://{name}-draft", owner=name)], user=SYSTEM)
    Usage.objects.create(entry=team.resource, hour=now, reads=1, errors=1, last_error="<Down>")
    SyncState.objects.create(entry=team.template, failure="No such branch.", looked_at=now)
    DataSource.objects.filter(pk=team.source.pk).update(sync_error="The folder is gone.")
    Entry.objects.filter(pk=team.resource.pk).update(expires_at=now + timedelta(days=1))
    return team


def test_a_team_sees_its_own_concerns_and_reaches_each(browse):
    page = browse(troubled("ruby").member.user)
    troubled("jade")
    page.goto("/admin/")
    expect(page.locator("#mcp-attention li")).to_contain_text(
        [
            "docs://ruby-draft",
            "<Down>",
            "No such branch.",
            "The folder is gone.",
            "docs://ruby-page",
        ]
    )
    expect(page.locator("#mcp-attention")).not_to_contain_text("jade")
    links = page.locator("#mcp-attention a").evaluate_all("links => links.map(each => each.href)")
    assert [page.request.get(link).status for link in links] == [200] * 8
    press(page, "docs://ruby-draft", "link")
    press(page, "Approve")
    page.goto(ROOT)
    expect(page.locator("#mcp-attention section")).to_have_count(4)


def test_a_list_that_is_cut_says_so(admin_client, monkeypatch):
    assert NOTHING in admin_client.get("/admin/").text
    monkeypatch.setattr(attention, "MAX_LINES", 1)
    troubled("ruby")
    assert "There are more." not in admin_client.get("/admin/").text
    troubled("jade")
    assert admin_client.get("/admin/").text.count("There are more.") == 5


def test_staff_who_may_view_nothing_are_shown_nothing(operator):
    troubled("ruby")
    page = operator().get("/admin/").text
    assert "ruby" not in page
    assert NOTHING not in page
