"""An operator takes a bundle from its upload to a rollback."""

from playwright.sync_api import expect

from mcp_resources.models import Entry
from tests.actions.transfer.test_folders import fill
from tests.support import bundles
from tests.support.admin_forms import ROOT, file, press, url


def test_a_zip_is_published_edited_and_rolled_back(page, dial):
    client = dial()
    page.goto(f"{ROOT}resourcetemplate/add/")
    page.fill("[name=address]", bundles.ADDRESS)
    page.fill("[name=name]", "book")
    page.select_option("[name=type]", "bundle")
    data = bundles.zipped({"Book/a.md": "one\r\n", "Book/hr/Q&A #1?.md": "B", "Book/<b>.md": "C"})
    page.set_input_files("[name=config-bundle-files]", file("Book.zip", data))
    press(page, "Save and publish")
    press(page, "Files", "link")
    press(page, "Edit hr/Q&A #1?.md", "link")
    page.get_by_label("Text").fill("Edited")
    press(page, "Save to the draft")
    press(page, "Add a text file", "link")
    page.get_by_label("Path").fill("new.md")
    page.get_by_label("Text").fill("---\ntitle: News\n---\nNew")
    press(page, "Save to the draft")
    page.get_by_label("Select <b>.md").check()
    press(page, "Remove the ticked files")
    page.reload()
    changes = ["Changed: hr/Q&A #1?.md", "Removed: <b>.md", "Added: new.md"]
    expect(page.locator("#unpublished h3")).to_have_text(changes)
    edited = "book://hr/Q%26A%20%231%3F.md"
    assert client.text(edited) == "B"
    press(page, "hr/Q&A #1?.md", "link")
    expect(page.locator(".mcp-document")).to_have_text("Edited")
    page.go_back()
    press(page, "Publish")
    assert (client.text(edited), client.finds("book://%3Cb%3E.md")) == ("Edited", False)
    page.goto(url(Entry.objects.get(), "roll-back/1"))
    expect(page.get_by_text("Removed: new.md")).to_be_visible()
    press(page, "Roll back")
    assert (client.text(edited), client.finds("book://new.md")) == ("B", False)


def test_a_folder_of_many_files_is_uploaded_and_browsed(page, dial, tmp_path):
    files = {f"notes/{n:03}.txt": b"%d" % n for n in range(120)}
    fill(tmp_path / "Book", {**files, "Café.md": "é".encode(), "empty": b"", ".git/HEAD": b"x"})
    page.goto(url(bundles.draft({}), "files"))
    press(page, "Upload files", "link")
    page.get_by_label("Or a ZIP").set_input_files(file("a.zip", bundles.zipped({"../up.md": ""})))
    press(page, "Save to the draft")
    expect(page.locator(".errorlist")).to_have_text('"../up.md" leaves the folder.')
    page.get_by_label("A folder").set_input_files(tmp_path / "Book")
    expect(page.locator("[name=folder]:valid")).to_be_visible()
    press(page, "Save to the draft")
    expect(page.locator(".messagelist")).to_contain_text("122 added")
    press(page, "Next", "link")
    expect(page.locator("#files tbody tr")).to_have_count(22)
    page.get_by_label("Path contains").fill("CAFÉ")
    press(page, "Show")
    expect(page.locator("#files tbody th")).to_have_text(["Café.md"])
    press(page, "Publish")
    client = dial()
    assert (client.text("book://Caf%C3%A9.md"), client.text("book://notes/119.txt")) == ("é", "119")
