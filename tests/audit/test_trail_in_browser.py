"""Asking the audit trail, in a browser."""

from pathlib import Path

from playwright.sync_api import expect

from mcp_resources.admin.audit import pages
from tests.support import catalogue
from tests.support.admin_forms import ROOT, press, url


def test_who_read_an_entry_and_what_else_they_read(page, dial, server, monkeypatch):
    entry = catalogue.publish("docs://pay", access=catalogue.only("hr"))
    ann, bob = dial(catalogue.token("ann", groups=["hr"])), dial(catalogue.token("bob"))
    for client in (ann, bob):
        client.finds("docs://pay")
    bob.call("tools/call", name="search", arguments={"query": "<b>bonus</b>"})
    server.reset()
    rows = page.locator("#trail tbody tr")

    page.goto(url(entry))
    press(page, "Who read it", "link")
    expect(rows.locator(".mcp-badge")).to_have_text(["Refused", "OK"])
    press(page, "Clear all filters", "link")
    page.get_by_label("User:").fill("bob")
    press(page, "Filter")
    expect(rows.locator(".subject")).to_contain_text(["<b>bonus</b>", "docs://pay"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert Path(download.value.path()).read_text().count('"bob"') == 2

    monkeypatch.setattr(pages, "PER_PAGE", 1)
    page.reload()
    press(page, "Older", "link")
    expect(rows).to_contain_text(["Refused"])
    expect(page.get_by_role("link", name="Older")).to_have_count(0)

    page.goto(f"{ROOT}audit/")
    press(page, "Unanswered searches", "link")
    expect(page.locator("#searches tbody th")).to_have_text(["<b>bonus</b>"])
    expect(page.locator("#content")).not_to_contain_text("bob")
