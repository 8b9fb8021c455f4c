"""New content in an entry that exists, by every way in."""

import base64
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from mcp_resources.models import Entry
from mcp_resources.schemas.access import AccessSpec
from mcp_resources.testing import Client
from tests.admin.entries.test_entries_in_browser import PNG
from tests.api.conftest import Api
from tests.support import catalogue
from tests.support.admin_forms import ROOT, errors, messages, send, url

PDF = b"%PDF-1.4\n%%EOF\n"
only = catalogue.only


def publish_file(name, data, **fields):
    return catalogue.publish(f"files://{name}", type="upload", config={"blob": data}, **fields)


def upload(client, name, data=b"new", **values):
    file = SimpleUploadedFile(name, data)
    return send(client, ROOT + "resource/upload/", values, uploads=file, replace="on", _publish="1")


def patch(entry, fields):
    api = Api(catalogue.token("admin", scopes=["catalogue:manage"]))
    api("PATCH", f"resources/{entry.pk}/", fields)
    api("POST", f"resources/{entry.pk}/publish/")


def listed(entry):
    """The MIME type and size that clients are told."""
    client = Client(catalogue.user())
    [resource] = client.resources().values()
    assert client.contents(entry.address)[0]["mimeType"] == resource["mimeType"]
    return resource["mimeType"], resource["size"]


@pytest.fixture(params=["form", "upload", "api", "folder"])
def replace(request, admin_client, tmp_path):
    def replace(entry, data):
        name = entry.address.removeprefix("files://")
        if request.param == "form":
            chosen = {"config-upload-blob": SimpleUploadedFile("chosen", data)}
            send(admin_client, url(entry), chosen, _publish="1")
        elif request.param == "upload":
            upload(admin_client, name, data)
        elif request.param == "api":
            patch(entry, {"config": {"blob": base64.b64encode(data).decode()}})
        else:
            (tmp_path / name).write_bytes(data)
            options = ("--uri-prefix", "files://", "--publish")
            call_command("mcp_import", str(tmp_path), *options, stdout=io.StringIO())

    return replace


@pytest.mark.parametrize(
    ("name", "old", "typed", "new", "expected"),
    [
        ("report", PDF, "application/pdf", PNG, "image/png"),
        ("report.pdf", PDF, None, PNG, "image/png"),
        ("report.pdf", PNG, "image/png", PDF, "application/pdf"),
        ("report", PDF, "application/pdf", b"Plain words now.", "text/plain"),
        ("health.csv", b"a,b", None, b"BMI,age\n22,40\n", "text/csv"),
        ("data.json", b"{}", "application/ld+json", b'{"a": 1}', "application/ld+json"),
    ],
    ids=["typed", "by-address", "back-again", "to-text", "false-signature", "chosen-type"],
)
def test_a_replaced_file_has_its_own_type_and_size(replace, name, old, typed, new, expected):
    entry = publish_file(name, old, mimeType=typed, size=len(old))
    replace(entry, new)
    assert listed(entry) == (expected, len(new))
    assert Entry.objects.get().size is None


def test_a_file_without_a_signature_is_known_by_the_name_that_was_chosen(admin_client):
    entry = publish_file("notes", b"# Notes", mimeType="text/markdown")
    chosen = {"config-upload-blob": SimpleUploadedFile("Notes.CSV", b"a,b")}
    send(admin_client, url(entry), chosen, _publish="1")
    assert listed(entry) == ("text/csv", 3)


def test_a_type_that_comes_with_the_file_stands(admin_user):
    entry = publish_file("report", PDF, mimeType="application/pdf")
    patch(entry, {"config": {"blob": base64.b64encode(PNG).decode()}, "mimeType": "image/apng"})
    assert listed(entry) == ("image/apng", len(PNG))


def test_a_changed_text_is_measured_again(admin_client):
    entry = catalogue.publish("docs://guide", "hello", size=5)
    send(admin_client, url(entry), {"config-text-text": "héllo there"}, _publish="1")
    assert listed(entry) == ("text/plain", 12)
    patch(entry, {"config": {"text": "hi"}, "size": 12})
    assert listed(entry) == ("text/plain", 2)


def test_a_text_in_place_of_a_pdf_is_no_pdf(admin_client):
    entry = publish_file("report", PDF, mimeType="application/pdf")
    send(admin_client, url(entry), {"type": "text", "config-text-text": "hi"}, _publish="1")
    assert listed(entry) == ("text/plain", 2)


@pytest.mark.parametrize(
    ("before", "chosen", "after"),
    [
        ({"visibility": "public"}, {"visibility": "groups", "groups": "hr"}, only("hr")),
        ({"scopes": ["a"]}, {"visibility": "groups", "groups": "hr"}, only("hr", scopes=["a"])),
        (only("hr", "it"), {"visibility": "groups", "groups": "hr"}, only("hr")),
        (only("hr"), {"scopes": "a"}, only("hr", scopes=["a"])),
    ],
)
def test_an_upload_restricts_and_tags_what_it_replaces(admin_client, before, chosen, after):
    catalogue.user(groups=["hr"])
    catalogue.publish("files://a.txt", access=before, tags=["old"])
    upload(admin_client, "a.txt", tags="new", **chosen)
    entry = Entry.objects.get()
    assert AccessSpec.of(entry).model_dump() == after
    assert {tag.name for tag in entry.tags.all()} == {"old", "new"}


def test_an_upload_never_opens_what_it_replaces_and_says_so(admin_client):
    catalogue.user(groups=["it"])
    entry = catalogue.publish("files://a.txt", access=only("hr"))
    refused = upload(admin_client, "a.txt", visibility="groups", groups="it")
    assert "files://a.txt: These groups would open it" in errors(refused)["uploads"][0]
    saved = upload(admin_client, "a.txt", visibility="public")
    assert "These kept their own visibility: files://a.txt." in messages(saved)
    assert Entry.objects.get().access == entry.access


def test_an_upload_leaves_a_retired_entry_retired_and_says_so(admin_client):
    catalogue.publish("files://a.txt")
    catalogue.retire("files://a.txt")
    [_saved, warning] = messages(upload(admin_client, "a.txt"))
    assert "stay retired" in warning
    assert Entry.objects.values_list("status", "type").get() == ("retired", "upload")


def test_an_upload_neither_publishes_nor_replaces_an_unpublished_edit(admin_client):
    upload(admin_client, "a.txt", b"one")
    entry = Entry.objects.get()
    send(admin_client, url(entry), title="Unfinished")
    assert "unpublished changes" in errors(upload(admin_client, "a.txt", b"two"))["uploads"][0]
    entry.refresh_from_db()
    assert (entry.title, entry.live.title, entry.live.number) == ("Unfinished", "", 1)


def test_an_upload_replaces_the_draft_of_an_earlier_one(admin_client):
    send(admin_client, ROOT + "resource/upload/", uploads=SimpleUploadedFile("a.txt", b"one"))
    upload(admin_client, "a.txt", b"two")
    assert Client(catalogue.user()).read("files://a.txt") == "two"
