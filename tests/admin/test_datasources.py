import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from mcp_resources.models import DataSource, Document, Part
from tests.support import catalogue, sources
from tests.support.sources import png

SOURCES = "/admin/mcp_resources/datasource/"


def test_an_operator_uploads_files_watches_them_index_and_sees_the_gallery(page, dial):
    client = dial()
    client.templates()
    page.goto(f"{SOURCES}add/")
    page.get_by_label("Slug").fill("kb")
    page.get_by_role("button", name="Save", exact=True).click()
    files = {"<b>red box.png": png(), "notes.md": b"Hello", "junk.txt": bytes(range(256)) * 9}
    page.get_by_label("Add files").set_input_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    )
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("link", name="Indexed (2)")).to_be_visible(timeout=20_000)
    expect(page.get_by_role("row", name="junk.txt")).to_contain_text("not text", timeout=20_000)
    page.get_by_role("button", name="Publish").click()
    page.get_by_role("link", name="Figures").click()
    expect(page.get_by_alt_text("<b>red box")).to_have_js_property("naturalWidth", 120)
    assert client.finds(page.locator("figcaption code").inner_text())


def test_an_upload_is_only_queued_by_its_request(admin_client):
    source = sources.source("kb")
    upload = {"action": "upload", "files": [SimpleUploadedFile("a.md", b"One")]}
    admin_client.post(f"{SOURCES}{source.pk}/documents/", upload)
    assert Document.objects.get().state == "queued"


@pytest.mark.parametrize("action", ["upload", "remove", "reindex", "retire", "sync"])
def test_a_viewer_changes_nothing(db, client, action):
    source = sources.source("kb", {"a.md": "One"})
    client.force_login(catalogue.user(permissions=["view_datasource"], is_staff=True))
    data = {"files": [SimpleUploadedFile("b.md", b"Two")], "document": Document.objects.get().pk}
    url = f"{SOURCES}{source.pk}/documents/"
    assert (
        "You need the permission" in client.post(url, data | {"action": action}, follow=True).text
    )
    assert (Document.objects.get().state, DataSource.objects.get().status) == (
        "indexed",
        "published",
    )


def test_the_gallery_needs_the_permission_and_serves_only_pictures(admin_client, client):
    source = sources.source("kb", {"a.md": "One"})
    url = f"{SOURCES}{source.pk}/figures/{Part.objects.get().pk}/"
    assert admin_client.get(url).status_code == 404
    client.force_login(catalogue.user(is_staff=True))
    assert client.get(url).status_code == 403


def test_a_source_is_deleted_only_once_it_is_retired(admin_client):
    source = sources.source("kb", {"a.md": "One"})
    chosen = {"_selected_action": source.pk, "post": "yes"}
    admin_client.post(SOURCES, chosen | {"action": "delete_selected"})
    assert DataSource.objects.exists()
    admin_client.post(SOURCES, chosen | {"action": "retire"})
    admin_client.post(SOURCES, chosen | {"action": "delete_selected"})
    assert not DataSource.objects.exists()
