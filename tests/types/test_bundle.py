"""A folder of files that is versioned as one."""

import json

import pytest
from django.core.exceptions import ValidationError

from mcp_resources.actions.entries import drafts, editing, publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import exporting, importing
from mcp_resources.models import Entry, ManifestLink, Upload
from mcp_resources.testing import Client, HandlerContract
from tests.api.conftest import Api
from tests.interaction.test_subscriptions import LIST, Subscriber
from tests.support import catalogue
from tests.support.bundles import ADDRESS, draft, encoded, publish

pytestmark = pytest.mark.django_db

PNG = b"\x89PNG\r\n\x1a\n\0\0\xff"


@pytest.fixture
def reader():
    return Client(catalogue.user())


def is_kept(content):
    return Upload.objects.filter(data=content).exists()


class TestContract(HandlerContract):
    type = "bundle"
    address = ADDRESS
    config = {
        "files": encoded(
            {"a.md": "# A", "hr/My leave.md": "Days", "logo.png": PNG, ".env": "x", "x.key": "x"}
        ),
        "exclude": ["*.key"],
    }
    contents = {"book://a.md": "# A", "book://hr/My%20leave.md": "Days", "book://logo.png": PNG}
    missing = [
        *("book://b.md", "book://hr", "book://hr/", "book://A.md", "book://.env", "book://x.key"),
        *("book://hr%2FMy%20leave.md", "book://hr//My%20leave.md"),
    ]
    listed = list(contents)
    completions = {("path", ""): ["a.md", "hr/", "logo.png"], ("path", "hr/m"): ["hr/My leave.md"]}
    bad_configs = [
        {},
        {"files": {"a.md": "not base64!"}},
        {"files": {"sha256": "0" * 64, "size": 1, "count": 1}},
        {"files": encoded({"a": "", "a/b": ""})},
        *(
            {"files": encoded({path: ""})}
            for path in ("../a", "/a", "a//b", "a\\b", "", "a\n", "\ud800")
        ),
    ]


def test_a_draft_is_unseen_and_a_rollback_brings_every_file_back(reader):
    entry = publish({"a.md": "one", "old.md": "old"})
    first = entry.live
    entry = draft({"a.md": "two", "new.md": "new"})
    assert list(reader.resources()) == ["book://a.md", "book://old.md"]
    publishing.publish([entry], user=SYSTEM)
    assert list(reader.resources()) == ["book://a.md", "book://new.md"]
    assert (reader.read("book://a.md"), reader.finds("book://old.md")) == ("two", False)
    publishing.roll_back(entry, first, user=SYSTEM)
    assert (reader.read("book://a.md"), reader.read("book://old.md")) == ("one", "old")
    assert not reader.finds("book://new.md")


def test_a_publish_notifies_only_the_files_that_changed(dial):
    catalogue.publish("marker://{n}")
    publish({"same.md": "same", "edited.md": "one", "gone.md": "gone"})
    subscriber = Subscriber(dial(), "book://same.md", "book://edited.md", "book://gone.md")
    publish({"same.md": "same", "edited.md": "two", "new.md": "new"})
    heard = subscriber.news()
    while len(heard) < 3:
        heard += subscriber.news()
    assert sorted(heard + subscriber.news()) == ["book://edited.md", "book://gone.md", LIST]


def test_a_file_that_was_read_is_served_from_memory(dial):
    publish({"a.md": "one"})
    client = dial()
    assert client.text("book://a.md") == "one"
    Upload.objects.filter(data=b"one").update(data=b"two")
    assert client.text("book://a.md") == "one"


def test_a_file_is_kept_exactly_as_long_as_a_draft_or_a_version_names_it(reader):
    publish({"a.md": "published", "b.md": "shared"})
    draft({"a.md": "drafted", "b.md": "shared"})
    entry = draft({"a.md": "redrafted"})
    assert [is_kept(each) for each in (b"published", b"drafted", b"redrafted")] == [1, 0, 1]
    other = catalogue.draft("f://b", type="upload", config={"blob": b"shared"})
    drafts.delete([other], user=SYSTEM)
    assert reader.read("book://b.md") == "shared"
    publishing.retire([entry], user=SYSTEM)
    drafts.delete([entry], user=SYSTEM)
    assert not Upload.objects.exists()


def test_one_change_among_many_files_stores_little():
    files = {f"{n}.txt": str(n) for n in range(1500)}
    publish(files)
    uploads, links = Upload.objects.count(), ManifestLink.objects.count()
    publish(files | {"7.txt": "changed"})
    assert Upload.objects.count() == uploads + 3
    assert ManifestLink.objects.count() < links + 150


def test_another_field_changes_without_the_files(reader):
    entry = publish({"a.md": "one"})
    editing.apply({"title": "Book"}, entry, user=SYSTEM)
    publishing.publish([entry], user=SYSTEM)
    assert (reader.templates()[ADDRESS]["title"], reader.read("book://a.md")) == ("Book", "one")


def test_front_matter_names_a_listed_file(reader):
    publish({"a.md": "---\ntitle: Leave\ndescription: Days off\n---\nText"})
    listed = reader.resources()["book://a.md"]
    assert (listed["title"], listed["description"]) == ("Leave", "Days off")


def test_a_more_specific_entry_hides_a_file(reader):
    publish({"a.md": "open", "hr/pay.md": "secret"})
    catalogue.publish("book://hr/{+path}", access=catalogue.only("hr"))
    assert list(reader.resources()) == ["book://a.md"]
    assert not reader.finds("book://hr/pay.md")


def test_a_file_that_was_read_is_hidden_as_soon_as_another_entry_takes_its_address(dial):
    publish({"hr/pay.md": "secret"})
    client = dial()
    assert client.text("book://hr/pay.md") == "secret"
    catalogue.publish("book://hr/{+path}", access=catalogue.only("hr"))
    assert not client.finds("book://hr/pay.md")


def test_only_a_skills_files_are_served_byte_for_byte(reader):
    marked, wide = "\ufeffOne\r\n".encode(), "Café".encode("utf-16")
    publish(
        {
            "s/SKILL.md": "---\nname: s\ndescription: S.\n---\n",
            "s/a.md": marked,
            "s/b.md": wide,
            "c.md": wide,
        },
        skills=True,
    )
    read = [reader.read(f"book://{path}") for path in ("s/a.md", "s/b.md", "c.md")]
    assert read == ["\ufeffOne\r\n", wide, "Café"]


def test_an_export_holds_the_files_and_imports_whole(reader):
    publish({"a.md": "live", "logo.png": PNG})
    entry = draft({"a.md": "draft"})
    data = b"".join(exporting.export(user=SYSTEM))
    (exported,) = json.loads(data)["resourceTemplates"]
    assert exported["config"]["files"] == encoded({"a.md": "live", "logo.png": PNG})
    assert exported["draft"]["config"]["files"] == encoded({"a.md": "draft"})
    assert importing.import_file(data, user=SYSTEM).changes == []
    publishing.retire([entry], user=SYSTEM)
    drafts.delete([entry], user=SYSTEM)
    importing.import_file(data, user=SYSTEM)
    assert reader.read("book://logo.png") == PNG
    assert b"".join(exporting.export(user=SYSTEM)) == data


def test_files_in_a_storage_are_restored_by_an_import(reader, settings, configure, tmp_path):
    disk = {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    settings.STORAGES = {**settings.STORAGES, "kept": disk | {"OPTIONS": {"location": tmp_path}}}
    configure(UPLOAD_STORAGE="kept")
    publish({"a.md": "one"})
    data = b"".join(exporting.export(user=SYSTEM))
    (stored,) = (path for path in tmp_path.rglob("*") if path.is_file())
    stored.unlink()
    assert importing.import_file(data, user=SYSTEM).changes[0].steps == ("restored",)
    assert reader.read("book://a.md") == "one"


def test_the_rest_api_takes_and_gives_the_files(reader):
    catalogue.user("root", is_superuser=True)
    api = Api(catalogue.token("root", scopes=["catalogue:manage"]))
    files = encoded({"a.md": "one"})
    body = {"uriTemplate": ADDRESS, "name": "book", "type": "bundle", "status": "published"}
    created = api("POST", "templates/", body | {"config": {"files": files}}, 201)
    assert api("GET", f"templates/{created['id']}/versions/1/")["config"]["files"] == files
    assert reader.read("book://a.md") == "one"


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_CHILDREN", "MAX_CONTENT_BYTES"])
def test_too_much_is_refused_by_name(configure, limit):
    configure(**{limit: 1})
    with pytest.raises(ValidationError, match=r"b\.md"):
        draft({"a.md": "1", "b.md": "22"})
    assert not Entry.objects.exists()


def test_a_bundle_needs_a_template_that_ends_in_its_path():
    for address in ("book://one", "book://{path}"):
        with pytest.raises(ValidationError, match=r"\{\+path\}"):
            publish({"a.md": "one"}, address)
