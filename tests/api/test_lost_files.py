"""Files that ``UPLOAD_STORAGE`` has lost."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from mcp_resources.db import uploads
from mcp_resources.models import Entry
from mcp_resources.testing import Client
from tests.actions.transfer.test_folders import run
from tests.support import admin_forms, sources
from tests.support.catalogue import only, publish, user

pytestmark = pytest.mark.django_db

UPLOAD = {"type": "upload", "config": {"blob": "aGk="}}


@pytest.fixture
def stored(settings, configure, tmp_path):
    """The one file in the storage, which holds "hi" for ``files://a.txt``."""
    backend = "django.core.files.storage.FileSystemStorage"
    storage = {"BACKEND": backend, "OPTIONS": {"location": tmp_path / "storage"}}
    settings.STORAGES = {**settings.STORAGES, "uploads": storage}
    configure(UPLOAD_STORAGE="uploads")
    publish("files://a.txt", **UPLOAD)
    (path,) = (path for path in (tmp_path / "storage").rglob("*") if path.is_file())
    return path


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("way", ["api", "another entry", "entry form", "upload form"])
def test_uploading_the_same_bytes_restores_the_file(stored, api, admin_client, way, damaged):
    stored.write_bytes(b"ho") if damaged else stored.unlink()
    entry, file = Entry.objects.get(), SimpleUploadedFile("a.txt", b"hi")
    if way == "api":
        api("PATCH", f"resources/{entry.pk}/", UPLOAD)
    elif way == "another entry":
        api("POST", "resources/", {"uri": "files://b", "name": "b", **UPLOAD}, 201)
    elif way == "entry form":
        admin_forms.send(admin_client, admin_forms.url(entry), {"config-upload-blob": file})
    else:
        admin_forms.send(
            admin_client, f"{admin_forms.ROOT}resource/upload/", uploads=file, replace="on"
        )
    assert Client(user()).read("files://a.txt") == "hi"


def test_a_file_whose_storage_is_gone_is_restored_to_the_present_one(stored, settings, configure):
    settings.STORAGES = {k: v for k, v in settings.STORAGES.items() if k != "uploads"}
    configure(UPLOAD_STORAGE="")
    publish("files://a.txt", **UPLOAD)
    assert Client(user()).read("files://a.txt") == "hi"


def test_uploading_an_unchanged_document_restores_its_file(stored, monkeypatch):
    sources.read_here(monkeypatch)
    source = sources.source("s", {"a.txt": "hi"})
    stored.unlink()
    assert sources.add(source, {"a.txt": "hi"}).unchanged == ["a.txt"]
    assert uploads.load(source.documents.get().upload_id) == b"hi"


def test_a_change_that_takes_effect_answers_that_it_did(stored, api):
    stored.unlink()
    path = f"resources/{Entry.objects.get().pk}/"
    reply = api("PATCH", path, {"title": "New", "access": only()})
    assert (reply["title"], reply["access"]) == ("New", {"visibility": "groups"})
    assert reply["config"] == {"blob": {"sha256": stored.name, "size": 2}}
    assert api("PATCH", f"{path}versions/1/", {"available": False})["number"] == 1
    assert api("POST", f"{path}retire/")["status"] == "retired"


def test_a_failing_export_names_the_entry(stored, api, admin_client, tmp_path):
    stored.unlink()
    cause = 'files://a.txt: The file is missing from the storage "uploads". Upload it again.'
    assert cause in api("GET", "export/", status=502)["detail"]
    assert admin_forms.messages(admin_client.get(f"{admin_forms.ROOT}resource/export/")) == [cause]
    with pytest.raises(CommandError, match=cause):
        call_command("mcp_export", tmp_path / "catalogue.json")


@pytest.mark.parametrize("as_folder", [False, True])
def test_an_import_restores_the_file_and_says_so(stored, tmp_path, as_folder):
    (folder := tmp_path / "files").mkdir()
    (folder / "a.txt").write_text("hi")
    call_command("mcp_export", tmp_path / "catalogue.json")
    source = [folder, "--uri-prefix", "files://"] if as_folder else [tmp_path / "catalogue.json"]
    stored.unlink()
    assert "1 file restored" in run(*source, "--dry-run")
    assert not stored.exists()
    assert run(*source) == "1 file restored, 0 unchanged.\n"
    assert Client(user()).read("files://a.txt") == "hi"
