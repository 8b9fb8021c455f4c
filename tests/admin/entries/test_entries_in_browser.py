"""An operator's work on one entry, in Chromium, as clients then see it."""

import base64
import json

from playwright.sync_api import expect

from mcp_resources import ResourceHandler
from mcp_resources.models import Entry
from tests.support import catalogue
from tests.support.admin_forms import ROOT, file, press, url

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
HOSTILE = "<script>throw 1</script> {{ x }} {% if %} DROP TABLE ![](http://127.0.0.1:1/x.png)"


def test_an_operator_publishes_with_all_metadata_and_retires(page, dial):
    client = dial(catalogue.token(groups=["finance"], scopes=["pay:read"]))
    catalogue.draft("docs://other", tags=["hr"])
    page.goto(ROOT + "resource/add/")
    page.get_by_label("URI:").fill("docs://leave.md")
    page.locator("#id_name").fill("leave")
    page.locator("#id_tags").fill("policy")
    page.get_by_role("button", name="hr").click()
    page.locator("#id_config-text-text").fill(HOSTILE)
    page.get_by_label("finance").check()
    page.get_by_label("Required scopes").fill("pay:read")
    for summary in page.locator("fieldset.collapse summary").all():
        summary.click()
    page.locator("#id_icons").get_by_label("Address").fill("https://example.com/a.png")
    page.get_by_label("Sizes").fill("48x48, any")
    page.get_by_label("Add from a file").set_input_files(file("dot.png", PNG))
    page.get_by_label("Assistant").check()
    page.get_by_label("Priority").fill("0.8")
    page.get_by_label("Last modified").fill("2026-03-04T05:06")
    meta = page.locator("#id_meta")
    for name, value, kind in [("com.example/owner", "ann", "Text"), ("floor", "3", "Number")]:
        meta.get_by_label("Name").last.fill(name)
        meta.get_by_label("Value").last.fill(value)
        meta.get_by_label("Kind").last.select_option(label=kind)
        meta.get_by_role("button", name="Add a row").click()
    page.get_by_label("Clients keep it for").fill("60000")
    press(page, "Save and publish")

    expect(page.locator("#live-content .mcp-document")).to_contain_text("<script>throw 1</script>")
    assert page.locator("#live-content img").count() == 0
    assert client.text("docs://leave.md") == HOSTILE
    assert client.call("resources/read", uri="docs://leave.md")["ttlMs"] == 60000
    listed = client.resources()["docs://leave.md"]
    assert listed["icons"] == [
        {"src": "https://example.com/a.png", "sizes": ["48x48", "any"]},
        {"src": f"data:image/png;base64,{base64.b64encode(PNG).decode()}", "mimeType": "image/png"},
    ]
    assert listed["annotations"] == {
        "audience": ["assistant"],
        "priority": 0.8,
        "lastModified": "2026-03-04T05:06:00Z",
    }
    assert listed["_meta"] == {
        "com.example/owner": "ann",
        "floor": 3,
        "catalogue": {"tags": ["hr", "policy"], "version": "1"},
    }
    assert not dial(catalogue.token("outsider", scopes=["pay:read"])).finds("docs://leave.md")

    press(page, "Retire")
    assert not client.finds("docs://leave.md")


def test_a_save_alters_nothing_that_the_operator_did_not_touch(page):
    text = "\n  first\r\nsecond\rthird\n\n\ttrailing \u2028 "
    entry = catalogue.publish(
        "docs://{name}",
        config={"text": text, "choices": {"name": [" a ", "", "two\r\nlines"]}},
        title=" two\r\nlines ",
        description="\r\nodd ",
        size=5,
        icons=[{"src": "https://example.com/a.png", "theme": "dark"}],
        annotations={
            "audience": ["assistant", "user"],
            "lastModified": "2025-01-12T15:00:58+02:00",
        },
        _meta={"deep": {"a": [1, None, {"b": 1.0}]}, "text": "1\r\n", "none": None, "empty": ""},
        cache={"ttlMs": 0, "serverTtlMs": 7},
        timeout=1e-05,
    )
    columns = ("title", "description", "size", "icons", "annotations", "meta", "cache", "timeout")
    stored = Entry.objects.values(*columns, "config")
    before = stored.get()
    page.goto(url(entry))
    press(page, "Save and continue editing")
    assert Entry.objects.get().edits == entry.edits

    page.locator("#id_name").fill("renamed")
    press(page, "Save and continue editing")
    assert Entry.objects.get().name == "renamed"
    assert stored.get() == before

    area = page.locator("#id_config-text-text")
    area.fill(area.input_value().replace("third", "3rd"))
    page.locator("summary", has_text="Metadata").click()
    page.locator("#id_meta").get_by_label("Name").last.fill("new")
    press(page, "Save")
    before["config"]["text"] = text.replace("third", "3rd")
    before["meta"]["new"] = ""
    assert stored.get() == before


def test_a_text_larger_than_a_form_can_be_edited(page, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100_000
    entry = catalogue.draft("docs://long", ("é" * 99 + "\r\n") * 1100)
    page.goto(url(entry))
    page.locator("#id_config-text-text").evaluate("area => area.value += 'end'")
    press(page, "Save")
    assert Entry.objects.get().config["text"] == entry.config["text"] + "end"


def test_choosing_a_type_shows_its_fields_and_an_upload_is_shown_and_kept(page, dial):
    page.goto(ROOT + "resource/add/")
    expect(page.locator("#id_config-upload-blob")).to_be_hidden()
    page.locator("#id_type").select_option("upload")
    expect(page.locator("#id_config-text-text")).to_be_hidden()
    page.get_by_label("URI:").fill("brand://logo")
    page.locator("#id_name").fill("logo")
    page.locator("#id_config-upload-blob").set_input_files(file("Logo.PNG", PNG))
    press(page, "Save and publish")
    page.locator("#id_title").fill("Our logo")
    press(page, "Save and publish")

    assert page.locator("#live-content img").evaluate("image => image.naturalWidth") == 1
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == PNG
    content = dial().read("brand://logo")
    assert (content["mimeType"], base64.b64decode(content["blob"])) == ("image/png", PNG)


def test_the_content_of_a_back_end_loads_into_the_form_and_its_scripts_do_not_run(page, types):
    @types("page")
    class Page(ResourceHandler):
        def read(self, ctx):
            return "<h1>Hello</h1><script>throw 1</script>"

    page.goto(url(catalogue.publish("web://home", type="page", mimeType="text/html")))
    expect(page.frame_locator("#live-content iframe").get_by_role("heading")).to_have_text("Hello")


def test_the_second_of_two_editors_is_told_and_nobody_loses_anything(page, browse):
    entry = catalogue.draft("docs://guide", "original")
    second = browse(catalogue.user("bob", permissions=["change_entry"], is_staff=True))
    for each in (page, second):
        each.goto(url(entry))
    page.locator("#id_title").fill("First title")
    page.locator("#id_description").fill("First description")
    page.locator("#id_tags").fill("hr")
    press(page, "Save")
    second.locator("#id_title").fill("Second title")
    second.locator("#id_config-text-text").fill("second text")
    press(second, "Save")

    expect(second.locator(".errorlist.nonfield")).to_contain_text("last change was by admin")
    expect(second.locator(".field-title .errorlist")).to_contain_text("First title")
    expect(second.locator("#id_description")).to_have_value("First description")
    assert Entry.objects.get().config["text"] == "original"

    press(second, "Save")
    saved = Entry.objects.get()
    assert (saved.title, saved.description) == ("Second title", "First description")
    assert (saved.config["text"], saved.tags.get().name) == ("second text", "hr")


def test_the_preview_shows_the_json_that_a_client_gets(page, dial):
    entry = catalogue.publish(
        "offices://{city}",
        "Live in {{ city }}",
        tags=["offices"],
        access={"visibility": "public"},
        cache={"ttlMs": 5, "scope": "public"},
    )
    catalogue.draft("offices://{city}", "Draft in {{ city }}")
    page.goto(url(entry))
    expect(page.locator("#unpublished del").first).to_be_visible()
    page.get_by_role("link", name="Preview").click()
    press(page, "Read")
    expect(page.locator(".errornote")).to_contain_text("Give a value for: city")
    page.get_by_label("city").fill("São Paulo")
    press(page, "Read")
    expect(page.locator(".mcp-content pre")).to_have_text("Draft in São Paulo")

    page.get_by_label("Version").select_option(label="1 (live)")
    press(page, "Read")
    client = dial()
    reply = json.loads(page.locator("#reply").text_content())
    assert reply["result"] == client.call("resources/read", uri="offices://S%C3%A3o%20Paulo")
    listed = json.loads(page.locator("#descriptor").text_content())
    assert listed == client.templates()["offices://{city}"]


def test_an_operator_compares_keeps_and_rolls_back_versions(page, dial):
    for text in ("same\none\n", "same\ntwo\n", "same\nthree\n"):
        entry = catalogue.publish("docs://guide", text)
    client = dial()
    page.goto(url(entry, "history"))
    page.get_by_label("From").select_option("1")
    press(page, "Compare")
    expect(page.locator("del")).to_have_text("one")
    expect(page.locator("ins")).to_have_text("three")

    page.get_by_role("link", name="History").click()
    second, pin = page.locator("#versions tbody tr").nth(1), {"catalogue": {"version": "2"}}
    second.get_by_role("button", name="Keep available").click()
    expect(second).to_contain_text("Kept available")
    assert client.read("docs://guide", _meta=pin)["text"] == "same\ntwo\n"
    press(page, "Withdraw")
    assert "versions" not in client.resources()["docs://guide"]["_meta"]["catalogue"]

    page.get_by_role("link", name="Roll back").last.click()
    page.get_by_label("Label of the new version").fill("restored")
    press(page, "Roll back")
    assert client.text("docs://guide") == "same\none\n"
    newest = page.locator("#events tbody tr").first.locator("td")
    assert newest.all_text_contents()[1:] == ["admin", "Rolled back", "restored"]
