"""Whose draft an import may replace, and the edits that it carries."""

import json

import pytest
from django.core.management import CommandError
from pydantic import BaseModel

from mcp_resources.actions import connections
from mcp_resources.actions.entries import drafts, editing, publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import importing
from mcp_resources.models import Connection, Entry, Upload
from mcp_resources.testing import Client
from mcp_resources.types.connections import ConnectionHandler
from tests.actions.transfer.files import exported, load, refusal, text
from tests.actions.transfer.test_folders import fill, publish_folder, run
from tests.actions.transfer.test_importing import FTP
from tests.support.catalogue import publish, user

pytestmark = pytest.mark.django_db

LIVE = {"name": "n", "type": "says", "config": {"connection": "box", "words": "live"}}
EDIT = {"name": "n", "type": "says", "config": {"connection": "box", "words": "unfinished"}}
EDITED = {"uri": "a://1", **LIVE, "status": "published", "draft": EDIT}


def read(uri="a://1"):
    return Client(user()).read(uri)


def test_a_folder_import_replaces_its_own_draft_of_a_published_file(tmp_path):
    fill(tmp_path, {"a.md": b"live"})
    publish_folder(tmp_path)
    for content in (b"second", b"third"):
        fill(tmp_path, {"a.md": content})
        assert run(tmp_path, "--uri-prefix", "docs://") == "1 updated, 0 unchanged.\n"
    assert read("docs://a.md") == "live"
    fill(tmp_path, {"a.md": b"fourth"})
    publish_folder(tmp_path)
    assert read("docs://a.md") == "fourth"


@pytest.mark.parametrize("by_file", [False, True])
def test_a_folder_import_never_replaces_another_edit_of_its_draft(tmp_path, by_file):
    fill(tmp_path, {"a.md": b"live"})
    publish_folder(tmp_path)
    fill(tmp_path, {"a.md": b"second"})
    run(tmp_path, "--uri-prefix", "docs://")
    if by_file:
        upload = {"name": "a.md", "type": "upload", "config": {"blob": "aGk="}}
        load({"uri": "docs://a.md", "title": "Mine", **upload})
    else:
        editing.apply({"title": "Mine"}, Entry.objects.get(), user=SYSTEM)
    fill(tmp_path, {"a.md": b"third"})
    with pytest.raises(CommandError, match="overwrite an unpublished edit"):
        run(tmp_path, "--uri-prefix", "docs://")
    assert Entry.objects.get().title == "Mine"


def test_a_catalogue_file_replaces_only_the_same_importers_draft(admin_user):
    publish("a://1")
    for content in ("second", "third"):
        load(text("a://1", content), user=admin_user)
    assert "overwrite" in refusal(load, text("a://1", "fourth"))["resources.0"]
    assert Entry.objects.get().config["text"] == "third"


def test_an_operators_edit_is_still_theirs_after_a_file_has_carried_it():
    edit = {"name": "entry", "type": "text", "config": {"text": "edit"}}
    load(text("a://1", status="published", draft=edit))
    assert "overwrite" in refusal(load, text("a://1", "other"))["resources.0"]


@pytest.fixture
def waiting(types):
    """An entry with an unpublished edit, imported while its connection has no secret."""

    @types("says")
    class Says(ConnectionHandler):
        schemes = ("ftp",)

        class Config(BaseModel):
            connection: str
            words: str

        def read(self, ctx):
            return ctx.config.words

    return load(EDITED, connections=[FTP])


def enter_secret():
    connections.save(FTP | {"secret": "s"}, Connection.objects.get(), user=SYSTEM)


@pytest.mark.parametrize(
    "go_live",
    [
        lambda: publishing.publish(Entry.objects.all(), user=SYSTEM),
        lambda: editing.apply({"status": "published"}, Entry.objects.get(), user=SYSTEM),
        lambda: load(EDITED),
    ],
)
def test_the_live_definition_goes_live_after_the_secret_and_the_edit_is_the_draft(waiting, go_live):
    assert any("edit becomes its draft" in note for note in waiting.notes)
    assert load(EDITED, connections=[FTP]).changes == []
    enter_secret()
    go_live()
    assert read() == "live"
    assert Entry.objects.get().config["words"] == "unfinished"
    assert load(EDITED).changes == []

    editing.apply({"title": "Finished"}, Entry.objects.get(), user=SYSTEM)
    publishing.publish(Entry.objects.all(), user=SYSTEM)
    assert read() == "unfinished"
    assert not Entry.objects.get().has_unpublished_changes


def test_what_an_operator_changes_while_an_edit_waits_is_in_that_edit_too(waiting):
    connections.save(FTP | {"name": "next", "secret": "s"}, user=SYSTEM)
    fix = {"title": "Fixed", "config": {"connection": "next", "words": "live"}}
    editing.apply(fix | {"status": "published"}, Entry.objects.get(), user=SYSTEM)
    assert read() == "live"
    draft = Entry.objects.get()
    assert (draft.title, draft.config) == ("Fixed", {"connection": "next", "words": "unfinished"})


def test_a_waiting_entry_is_exported_with_its_edit(waiting):
    first = exported()
    assert json.loads(first)["resources"][0]["draft"] == EDIT
    drafts.delete(Entry.objects.all(), user=SYSTEM)
    importing.import_file(first, user=SYSTEM)
    assert exported() == first


def test_a_connection_that_only_the_waiting_edit_names_is_in_use(waiting):
    edit = EDIT | {"config": {"connection": "next", "words": "unfinished"}}
    load(EDITED | {"draft": edit}, connections=[FTP | {"name": "next"}])
    errors = refusal(connections.delete, Connection.objects.filter(name="next"), user=SYSTEM)
    assert "in use by: a://1" in errors["__all__"]


def test_a_later_file_replaces_the_edit_that_waits(waiting):
    upload = {"name": "n", "type": "upload", "config": {"blob": "aGk="}}
    assert load(EDITED | {"draft": upload}).changes[0].steps == ("updated",)
    assert json.loads(exported())["resources"][0]["draft"] == upload
    drafts.delete(Entry.objects.all(), user=SYSTEM)
    assert not Upload.objects.exists()


def test_an_entry_that_is_live_with_another_definition_waits_in_the_same_way(waiting):
    publish("a://2", "old")
    load(EDITED | {"uri": "a://2"})
    assert read("a://2") == "old"
    enter_secret()
    publishing.publish(Entry.objects.filter(address="a://2"), user=SYSTEM)
    assert read("a://2") == "live"
    assert Entry.objects.get(address="a://2").config["words"] == "unfinished"
