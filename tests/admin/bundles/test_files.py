"""A bundle's pages, when two people use them and when input is bad."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from mcp_resources.handlers.bundle_files import Files
from mcp_resources.models import Entry
from tests.support import bundles, catalogue
from tests.support.admin_forms import errors, inputs, messages, send, url

pytestmark = pytest.mark.django_db

LINES = "one\ntwo\nthree\nfour\nfive\n"


@pytest.fixture
def entry():
    return bundles.publish({"a.md": LINES, "hr/b.md": "B", "logo.png": b"\x89PNG\0\xff"})


def edit_url(entry, path):
    return url(entry, "files/edit") + path


def drafted():
    files = Files.within(Entry.objects.get(type="bundle").config)
    return dict(files.read_many(files.members))


def archive(files):
    return SimpleUploadedFile("files.zip", bundles.zipped(files))


@pytest.mark.parametrize(
    ("stored", "saved"),
    [
        (b"\xef\xbb\xbfone\r\ntwo\r\n", b"\xef\xbb\xbfone\r\n2 \xc3\xa9\r\n"),
        ("one\ntwo\n".encode("utf-16"), "one\n2 é\n".encode()),
    ],
)
def test_an_edit_keeps_the_files_line_ends_and_mark(admin_client, stored, saved):
    entry = bundles.publish({"a.md": stored})
    send(admin_client, edit_url(entry, "a.md"), {"path": "b.md"})
    assert drafted() == {"b.md": stored}
    send(admin_client, edit_url(entry, "b.md"), text="one\r\n2 é\r\n")
    assert drafted() == {"b.md": saved}


def test_two_edits_of_one_file_are_merged_and_of_two_files_do_not_meet(admin_client, entry):
    page = edit_url(entry, "a.md")
    first, second = inputs(admin_client.get(page)), inputs(admin_client.get(page))
    send(admin_client, edit_url(entry, "hr/b.md"), text="B2")
    assert admin_client.post(page, first | {"text": LINES.replace("one", "1")}).status_code == 302
    merged = admin_client.post(page, second | {"text": LINES.replace("five", "5")})
    assert "Someone else" in errors(merged)["__all__"][0]
    admin_client.post(page, inputs(merged))
    assert (drafted()["a.md"], drafted()["hr/b.md"]) == (b"1\ntwo\nthree\nfour\n5\n", b"B2")


def test_an_edit_of_a_file_that_was_removed_meanwhile_is_kept_whole(admin_client, entry):
    page = edit_url(entry, "a.md")
    form = inputs(admin_client.get(page))
    send(admin_client, url(entry, "files"), {"path": "a.md"})
    admin_client.post(page, inputs(admin_client.post(page, form | {"text": LINES + "six"})))
    assert drafted()["a.md"] == LINES.encode() + b"six"


@pytest.mark.parametrize("button", [{"_publish": "1"}, {"path": "a.md"}])
def test_a_stale_list_publishes_and_removes_nothing(admin_client, entry, button):
    form = inputs(admin_client.get(url(entry, "files")))
    bundles.draft({"a.md": "Unreviewed"})
    assert "Someone else" in messages(admin_client.post(url(entry, "files"), form | button))[0]
    assert (drafted(), entry.versions.count()) == ({"a.md": b"Unreviewed"}, 1)


def test_a_stale_upload_overwrites_nothing(admin_client, entry):
    page = url(entry, "files/upload")
    form = inputs(admin_client.get(page))
    bundles.draft({"a.md": "Theirs"})
    assert errors(admin_client.post(page, form | {"archive": archive({"a.md": "Mine"})}))
    assert drafted() == {"a.md": b"Theirs"}


def test_an_upload_can_mirror_one_folder(admin_client, entry):
    sent = {"archive": archive({"c.md": "C", ".env": ""}), "into": "hr/", "mirror": "on"}
    told = messages(send(admin_client, url(entry, "files/upload"), sent))
    assert list(drafted()) == ["a.md", "hr/c.md", "logo.png"]
    assert told[0] == "Saved the draft: 1 added, 0 changed, 1 removed."
    assert ".env" in told[1]


@pytest.mark.parametrize("path", ["a.md", "../x.md", "hr", "a.md/b"])
def test_a_new_file_cannot_take_a_bad_or_a_used_path(admin_client, entry, path):
    before = drafted()
    assert errors(send(admin_client, url(entry, "files/add"), {"path": path, "text": "New"}))
    assert drafted() == before


def test_only_text_is_edited(admin_client, entry):
    assert "is not text" in messages(admin_client.get(edit_url(entry, "logo.png")))[0]
    assert admin_client.get(edit_url(entry, "none.md")).status_code == 404
    assert admin_client.get(url(catalogue.publish("x://{a}"), "files")).status_code == 404


def test_a_viewer_browses_and_changes_nothing(operator, entry):
    client, before = operator("view_entry"), drafted()
    assert "hr/b.md" in client.get(url(entry, "files")).text
    for page in (edit_url(entry, "a.md"), url(entry, "files/add"), url(entry, "files/upload")):
        assert client.get(page).status_code == 403
    assert "change_entry" in messages(send(client, url(entry, "files"), {"path": "a.md"}))[0]
    assert drafted() == before


def test_the_entrys_form_keeps_the_files_unless_it_gets_a_zip(admin_client, entry):
    before = drafted()
    send(admin_client, url(entry), title="Book")
    assert (drafted(), Entry.objects.get().title) == (before, "Book")
    send(admin_client, url(entry), {"config-bundle-files": archive({"Book/c.md": "C"})})
    assert drafted() == {"c.md": b"C"}


def test_moving_a_restricted_file_is_pointed_out(admin_client, entry):
    catalogue.publish("book://hr/{+path}", access=catalogue.only("hr"))
    send(admin_client, edit_url(entry, "hr/b.md"), {"path": "b.md"})
    assert (
        "b.md: it has the content of book://hr/b.md" in admin_client.get(url(entry, "files")).text
    )
