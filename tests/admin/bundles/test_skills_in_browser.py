"""An operator sees an entry's skills, and corrects one that hosts would refuse."""

from playwright.sync_api import expect

from tests.support import bundles
from tests.support.admin_forms import press, url
from tests.support.bundles import skill


def test_skills_are_listed_and_a_fault_leads_to_its_file(page, dial):
    files = {"pdf/SKILL.md": skill("pdf", "Fills <b>forms</b>."), "pay/SKILL.md": skill("Pay")}
    page.goto(url(bundles.draft(files, "skill://{+path}", skills=True), "files"))
    press(page, "Publish")
    expect(page.locator(".messagelist")).to_contain_text('pay/SKILL.md: The name "Pay"')
    press(page, "Skills", "link")
    expect(page.locator("#skills tbody tr")).to_contain_text(["Fills <b>forms</b>."])
    press(page, "pay/SKILL.md", "link")
    page.get_by_label("Text").fill(skill("pay"))
    press(page, "Save to the draft")
    press(page, "Publish")
    assert dial().text("skill://pay/SKILL.md") == skill("pay")
    press(page, "Skills", "link")
    expect(page.locator("#faults")).to_have_count(0)
    press(page, "pay", "link")
    expect(page.locator(".mcp-document")).to_contain_text("Follow these steps.")
