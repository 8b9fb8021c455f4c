"""Handing a catalogue to teams, in a browser."""

from django.contrib.auth.models import Group
from playwright.sync_api import expect

from mcp_resources.models import Entry
from tests.support import catalogue
from tests.support.admin_forms import ROOT, press, url
from tests.teams.operators import Operator, Team


def test_an_entry_goes_to_a_team_whose_new_entries_then_follow(page, browse):
    entry = catalogue.publish("docs://pay")
    member, other = (browse(Operator(name, name).user) for name in ("people", "sales"))
    other.goto(url(entry))
    page.goto(f"{ROOT}resource/")
    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option("reassign")
    with page.expect_navigation():
        page.locator("button[name=index]").click()
    page.get_by_label("Owner").select_option("people")
    with page.expect_navigation():
        page.locator("#content [type=submit]").click()
    expect(page.locator("td.field-owner")).to_have_text("people")

    other.locator("#id_title").fill("Taken over")
    with other.expect_response(f"**{url(entry)}") as answer:
        other.get_by_role("button", name="Save", exact=True).click()
    assert answer.value.status == 404

    member.goto(f"{ROOT}resource/add/")
    expect(member.get_by_label("Owner").locator("option")).to_have_count(2)
    member.get_by_label("URI:").fill("docs://leave")
    member.get_by_label("Name:", exact=True).first.fill("leave")
    press(member, "Save")
    assert list(Entry.objects.values_list("owner__name", "title")) == [("people", "")] * 2


def test_a_second_tab_keeps_the_owner_that_the_first_set(page, browse, admin_user):
    team, second = Team("ruby"), browse(admin_user)
    Group.objects.create(name="jade")
    for tab in (page, second):
        tab.goto(f"{ROOT}collection/{team.collection.pk}/change/")
    page.get_by_label("Owner").select_option("jade")
    press(page, "Save")
    second.get_by_label("Title:").fill("Handbook")
    press(second, "Save")
    expect(second.get_by_label("Owner")).to_have_value("jade")
    press(second, "Save")
    team.collection.refresh_from_db()
    assert (team.collection.owner_name, team.collection.title) == ("jade", "Handbook")


def test_a_group_that_owns_something_cannot_be_deleted(page):
    team = Team("ruby")
    page.goto(f"/admin/auth/group/{team.resource.owner_id}/delete/")
    expect(page.locator("#group-owned li")).to_have_count(5)
    expect(page.locator("#content [type=submit]")).to_have_count(0)
