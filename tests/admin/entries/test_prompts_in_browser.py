"""An operator makes an entry a prompt, and tries it."""

from playwright.sync_api import expect

from tests.support.admin_forms import ROOT, press
from tests.support.catalogue import publish


def test_a_ticked_entry_is_previewed_and_served_as_a_prompt(page, dial):
    publish("ask://taken", name="taken", prompt=True)
    page.goto(f"{ROOT}resourcetemplate/add/")
    page.fill("[name=address]", "ask://summary/{text}")
    page.fill("[name=name]", "taken")
    page.fill("[name=config-text-text]", "Summarise: {{ text }}")
    page.get_by_label("Offer it as a prompt").check()
    press(page, "Save and publish")
    expect(page.get_by_text('Another prompt is named "taken"')).to_be_visible()
    page.screenshot(path="/tmp/skills-2.png")
    page.fill("[name=name]", "summary")
    press(page, "Save and publish")
    expect(page.get_by_label("Offer it as a prompt")).to_be_checked()
    press(page, "Preview", "link")
    page.get_by_label("text:").fill("One\n<b>Two</b>")
    press(page, "Read")
    expect(page.locator("#messages")).to_contain_text(r"Summarise: One\r\n<b>Two</b>")
    expect(page.locator("#prompt")).to_contain_text('"required": true')
    page.screenshot(path="/tmp/skills-3.png", full_page=True)
    result = dial().call("prompts/get", name="summary", arguments={"text": "it"})
    assert result["messages"][0]["content"]["text"] == "Summarise: it"
