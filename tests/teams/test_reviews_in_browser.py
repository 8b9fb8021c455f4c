"""Review and scheduling, in a browser."""

from playwright.sync_api import expect

from mcp_resources.models import Entry
from tests.support import catalogue
from tests.support.admin_forms import ROOT, press, url
from tests.teams.operators import Operator


def test_a_draft_is_rejected_changed_and_approved_as_it_was_read(browse, configure):
    configure(REQUIRE_REVIEW=True)
    entry = catalogue.publish("docs://leave", "20 days")
    author, reviewer = (browse(Operator(name).user) for name in ("ann", "bob"))

    def submit(text):
        author.goto(url(entry))
        author.locator("[name=config-text-text]").fill(text)
        press(author, "Save and submit for review")

    submit("52 days")
    expect(author.get_by_role("button", name="Save and publish")).to_have_count(0)
    reviewer.goto(f"{ROOT}resource/reviews/")
    press(reviewer, "docs://leave", "link")
    expect(reviewer.locator("#unpublished ins")).to_have_text("52 days")
    reviewer.get_by_label("Comment").fill("<b>Too many</b>")
    press(reviewer, "Reject")

    press(author, "Review", "link")
    expect(author.locator("#steps")).to_contain_text("<b>Too many</b>")
    press(author, "Submit for review")
    reviewer.reload()
    submit("25 days")
    reviewer.get_by_label("Comment").fill("Fine")
    press(reviewer, "Approve")
    expect(reviewer.locator(".errorlist")).to_contain_text("Check the changes again")
    expect(reviewer.locator("#unpublished ins")).to_have_text("25 days")
    expect(reviewer.get_by_label("Comment")).to_have_value("Fine")
    press(reviewer, "Approve")
    assert Entry.objects.get().live.config["text"] == "25 days"


def test_the_form_schedules_in_the_time_zone_that_it_names(page, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    page.goto(url(catalogue.draft("docs://launch")))
    expect(page.locator(".field-publish_at")).to_contain_text("Asia/Tokyo")
    page.get_by_label("Goes live").fill("2990-01-01T09:00")
    page.get_by_label("Expires").fill("2990-02-01T09:00")
    press(page, "Save and publish")
    expect(page.locator(".mcp-state")).to_contain_text("goes live on Jan. 1, 2990, 9 a.m.")
    entry = Entry.objects.get()
    assert (entry.live, entry.publish_at.isoformat()) == (None, "2990-01-01T00:00:00+00:00")
    page.get_by_label("Goes live").fill("")
    press(page, "Save and continue editing")
    expect(page.locator(".mcp-state")).not_to_contain_text("Scheduled")
    expect(page.get_by_label("Expires")).to_have_value("2990-02-01T09:00")
