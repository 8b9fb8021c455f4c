"""The rules of an import."""

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied

from mcp_resources import NotFound, ResourceHandler
from mcp_resources.actions import connections
from mcp_resources.actions.entries import tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import importing
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db.changes import log
from mcp_resources.models import Collection, Connection, Entry, Event, Upload
from mcp_resources.testing import Client
from mcp_resources.types.connections import decrypt_secret
from tests.actions.transfer.files import load, refusal, text
from tests.support.catalogue import draft, only, publish, retire, user
from tests.support.servers import ROOT

pytestmark = pytest.mark.django_db

FTP = {"name": "box", "scheme": "ftp", "host": "files.example", "auth": "password", "username": "u"}


def statuses():
    return dict(Entry.objects.values_list("address", "status"))


def test_entries_arrive_as_drafts_unless_they_or_the_option_say_otherwise():
    entries = [text(f"a://{status}", status=status) for status in ("draft", "published", "retired")]
    own = {f"a://{status}": status for status in ("draft", "published", "retired")}
    load(*entries, text("a://none"))
    assert statuses() == own | {"a://none": "draft"}
    load(*entries, text("a://none"), publish=True)
    assert statuses() == own | {"a://none": "published"}
    assert set(Client(user()).resources()) == {"a://published", "a://none"}


def test_a_second_run_writes_nothing():
    entries = [text("a://1", tags=["x"], version="2.1", access=only("hr")), text("a://{x}")]
    shared = {"collections": [{"slug": "c", "tags": ["x"]}], "connections": [FTP | {"secret": "s"}]}
    load(*entries, **shared, publish=True)
    before = log.head(), Event.objects.count(), Connection.objects.get().sealed
    report = load(*entries, **shared, publish=True)
    assert (report.changes, report.unchanged) == ([], 4)
    assert (log.head(), Event.objects.count(), Connection.objects.get().sealed) == before


def test_a_dry_run_reports_what_the_import_then_does():
    publish("a://old")
    upload = {"uri": "a://new", "name": "n", "type": "upload", "config": {"blob": "aGk="}}
    entries = [text("a://old", "changed", tags=["x"], access=only("hr")), upload]
    before = log.head()
    dry = load(*entries, publish=True, dry_run=True)
    assert log.head() == before
    assert (Entry.objects.count(), Upload.objects.count(), Group.objects.count()) == (1, 0, 0)
    assert dry.changes == [
        ("resource", "a://old", ("updated", "tagged", "restricted", "published")),
        ("resource", "a://new", ("created", "published")),
        ("group", "hr", ("created",)),
    ]
    assert load(*entries, publish=True).changes == dry.changes


def test_every_fault_is_named_at_once_and_nothing_is_written(types):
    @types("absent")
    class Absent(ResourceHandler):
        def read(self, ctx):
            raise NotFound

    publish("a://labelled", "old", version="1.0")
    errors = refusal(
        load,
        text("a://fine"),
        text("my_docs://x", mimeType="text", tags=["a,b"]),
        text("A://%66ine"),
        {"uri": "a://absent", "name": "n", "type": "absent", "config": {}},
        text("a://labelled", "new", version="1.0"),
        text("a://{x}", config={"txet": "x"}),
        collections=[{"slug": "Bad Slug"}, {"slug": "c"}, {"slug": "c"}],
        publish=True,
    )
    assert set(errors) == {
        *("resources.1.uri", "resources.1.mimeType", "resources.1.tags.0", "resources.2.uri"),
        *("resources.3.config", "resources.4.version", "collections.0.slug", "collections.2.slug"),
        *("resourceTemplates.0.config.text", "resourceTemplates.0.config.txet"),
    }
    assert errors["resources.2.uri"] == "A://%66ine: resources.0 has the same address."
    assert errors["resources.3.config"].startswith("a://absent: The trial read failed")
    assert list(statuses()) == ["a://labelled"]
    assert not Collection.objects.exists()


@pytest.mark.parametrize(
    ("document", "key"),
    [
        ([], "__all__"),
        ({"format": 3}, "format"),
        ({"resource": []}, "resource"),
        ({"resources": {}}, "resources"),
        ({"resources": ["a://1"]}, "resources.0"),
        ({"resources": [text("a://{x}")]}, "resources.0.uriTemplate"),
        ({"resources": [text("a://1", draft={})]}, "resources.0.draft"),
        (
            {"resources": [text("a://1", status="retired", draft={"tags": []})]},
            "resources.0.draft.tags",
        ),
    ],
)
def test_a_file_of_the_wrong_shape_is_refused(document, key):
    assert list(refusal(importing.import_document, document, user=SYSTEM)) == [key]


def test_a_failure_in_a_later_batch_undoes_the_earlier_ones(monkeypatch):
    write = importing._write

    def fail_in_the_second(planned, user):
        if Entry.objects.exists():
            raise OSError("disk full")
        write(planned, user)

    monkeypatch.setattr(importing, "_write", fail_in_the_second)
    with pytest.raises(OSError, match="disk full"):
        load(*(text(f"a://{n}", access=only("hr")) for n in range(901)))
    assert not Entry.objects.exists()
    assert not Group.objects.exists()


def test_the_publish_option_never_revives_but_a_status_does():
    publish("a://1")
    retire("a://1")
    load(text("a://1", "changed"), publish=True)
    assert statuses() == {"a://1": "retired"}
    load(text("a://1", "changed", status="published"))
    assert Client(user()).read("a://1") == "changed"
    load(text("a://1", "changed", status="retired"))
    assert (statuses(), Entry.objects.get().versions.count()) == ({"a://1": "retired"}, 2)


def test_an_entry_is_matched_however_its_address_is_spelled():
    publish("docs://caf%C3%A9")
    load(text("DOCS://café", "changed"), publish=True)
    assert Client(user()).read("docs://caf%C3%A9") == "changed"
    assert list(statuses()) == ["docs://caf%C3%A9"]


def test_tags_and_access_stay_where_the_file_omits_them():
    publish("a://1", tags=["x"], access=only("hr"))
    load(text("a://1", "changed"), publish=True)
    assert not Client(user()).finds("a://1")
    listed = Client(user("insider", groups=["hr"])).resources()
    assert listed["a://1"]["_meta"]["catalogue"] == {"tags": ["x"], "version": "2"}


def test_widening_access_needs_force():
    load(text("a://1", access=only("hr")), collections=[{"slug": "c", "access": only("hr")}])
    wider = {"collections": [{"slug": "c", "access": {}}], "publish": True}
    errors = refusal(load, text("a://1", access={}), **wider)
    assert set(errors) == {"resources.0.access", "collections.0.access"}
    assert "a://1" in errors["resources.0.access"]
    load(text("a://1", access={}), **wider, force=True)
    assert Client(user()).finds("a://1")


@pytest.mark.parametrize("start", [publish, draft])
def test_overwriting_an_unpublished_edit_needs_force(start):
    start("a://1")
    draft("a://1", "an operator's edit")
    assert "a://1: This would overwrite" in refusal(load, text("a://1"))["resources.0"]
    assert Entry.objects.get().config["text"] == "an operator's edit"
    load(text("a://1"), force=True)
    assert Entry.objects.get().config["text"] == "hello"


def test_a_draft_that_only_imports_wrote_is_not_an_edit():
    load(text("a://1", "first"))
    tags_and_access.tag(Entry.objects.all(), add=["x"], user=SYSTEM)
    load(text("a://1", "second"))
    assert Entry.objects.get().config["text"] == "second"


def test_a_missing_group_is_created_empty_and_reported():
    report = load(text("a://1", access=only("finance")), publish=True)
    assert not Group.objects.get(name="finance").user_set.exists()
    assert '"finance"' in report.notes[0]


@pytest.mark.parametrize(
    "lacking",
    [
        "add_entry",
        "change_entry",
        "publish_entry",
        "retire_entry",
        "add_collection",
        "add_connection",
    ],
)
def test_an_operator_needs_the_permission_for_each_step(lacking):
    publish("a://old")
    needed = {"add_entry", "change_entry", "publish_entry", "retire_entry"}
    needed |= {"add_collection", "add_connection"}
    entries = [text("a://new"), text("a://old", status="retired")]
    options = {"collections": [{"slug": "c"}], "connections": [FTP], "publish": True}
    for dry_run in (True, False):
        with pytest.raises(PermissionDenied, match=lacking):
            load(*entries, **options, dry_run=dry_run, user=user(permissions=needed - {lacking}))
    assert statuses() == {"a://old": "published"}
    load(*entries, **options, user=user("operator", permissions=needed))
    assert set(Event.objects.filter(entry__address="a://new").values_list("username")) == {
        ("operator",)
    }


def test_an_operators_file_never_reads_a_path(admin_user):
    entry = {"uri": "a://1", "name": "n", "type": "upload", "config": {"path": "README.md"}}
    assert "Only the mcp_import" in refusal(load, entry, user=admin_user)["resources.0.config.path"]


def test_an_operators_file_has_a_size_limit(configure):
    configure(MAX_IMPORT_BYTES=10)
    assert "limit of 10 bytes" in refusal(importing.import_file, b" " * 11, user=SYSTEM)["__all__"]


def test_an_entry_waits_as_a_draft_until_its_connection_has_a_secret(types):
    from pydantic import BaseModel

    from mcp_resources.types.connections import ConnectionHandler

    @types("whoami")
    class WhoAmI(ConnectionHandler):
        schemes = ("ftp",)

        class Config(BaseModel):
            connection: str

        def read(self, ctx):
            return ctx.loaded.username

    entry = {"uri": "a://1", "name": "n", "type": "whoami", "config": {"connection": "box"}}
    tried = load(entry, connections=[FTP | {"secret": "s"}], publish=True, dry_run=True)
    assert tried.changes[1].steps == ("created", "published")
    report = load(entry, connections=[FTP], publish=True)
    assert statuses() == {"a://1": "draft"}
    assert 'a://1 is not published: the connection "box" has no secret.' in report.notes

    connections.save(FTP | {"secret": "s"}, Connection.objects.get(), user=SYSTEM)
    load(entry, connections=[FTP], publish=True)
    assert Client(user()).read("a://1") == "u"


def test_a_file_cannot_send_a_stored_secret_to_another_host():
    load(connections=[FTP | {"secret": "s"}])
    moved = FTP | {"host": "elsewhere.example"}
    assert list(refusal(load, connections=[moved], force=True)) == ["connections.0.secret"]
    assert decrypt_secret(Connection.objects.get(host="files.example"))[0] == "s"


def test_the_example_in_the_docs_imports():
    page = (ROOT / "docs/catalogue-files.md").read_text(encoding="utf-8")
    example = page.split("```yaml\n")[1].partition("```")[0]
    importing.import_file(example.encode(), publish=True, user=SYSTEM)
    client = Client(user(groups=["staff"]), collection="hr")
    (listed,) = client.resources().values()
    assert listed["_meta"]["catalogue"] == {"tags": ["hr", "policy"], "version": "2.10"}


def test_a_collection_that_is_restricted_during_an_import_stays_restricted(monkeypatch):
    load(collections=[{"slug": "c"}])
    plan = importing.Planner.plan

    def meanwhile(*args):
        Collection.objects.update(scopes=["hr"])
        return plan(*args)

    monkeypatch.setattr(importing.Planner, "plan", meanwhile)
    with pytest.raises(Conflict):
        load(text("a://1"), collections=[{"slug": "c", "title": "New"}])
    assert Collection.objects.get().scopes == ["hr"]
