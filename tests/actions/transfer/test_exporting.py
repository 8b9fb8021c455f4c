"""Export, and the way back."""

import io
import json

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command

from mcp_resources import ResourceHandler, resource
from mcp_resources.actions import collections, connections
from mcp_resources.actions.entries import function_sync
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import importing
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import uploads
from mcp_resources.handlers import registry
from mcp_resources.handlers.decorators import resources as function
from mcp_resources.models import Collection, Connection, Entry, Tag, Upload
from mcp_resources.testing import Client
from tests.actions.transfer.files import exported, load
from tests.support.catalogue import draft, only, publish, retire, user

pytestmark = pytest.mark.django_db


@pytest.fixture
def catalogue():
    publish(
        "docs://leave",
        "# Congé\r\n\n  no\t\n\n",
        title="2.10",
        icons=[{"src": "https://example.com/a.png", "sizes": ["48x48"]}],
        annotations={"priority": 1, "lastModified": "2025-01-12"},
        _meta={"com.example/z": {"bb": 1, "a": [None, 0.5], "c": "no"}},
        cache={"ttlMs": 5},
        version="2.10",
        tags=["hr", "Équipe"],
        access=only("finance", scopes=["pay:read"]),
    )
    publish(
        "docs://raw",
        type="upload",
        config={"blob": "+//+"},
        access={"visibility": "public"},
    )
    draft("docs://raw", type="upload", config={"blob": "aGk="})
    publish("docs://old.md", "was")
    retire("docs://old.md")
    draft("docs://idea")
    publish("offices://{city}", config={"text": "{{ city }}", "choices": {"city": ["1", "NO"]}})
    collections.save({"slug": "hr", "tags": ["hr"], "access": only("finance")}, user=SYSTEM)
    box = {"name": "box", "scheme": "https", "host": "a.example", "auth": "bearer"}
    connections.save(box | {"secret": "hunter2"}, user=SYSTEM)


def empty_the_site():
    for model in (Entry, Upload, Collection, Connection, Tag, Group):
        model.objects.all().delete()


@pytest.mark.parametrize("format", ["json", "yaml"])
def test_export_import_into_an_empty_site_and_export_gives_the_same_file(catalogue, format):
    first = exported(format)
    assert importing.import_file(first, user=SYSTEM).changes == []
    empty_the_site()
    importing.import_file(first, user=SYSTEM)
    assert exported(format) == first
    client = Client(user(groups=["finance"]), scopes=["pay:read"])
    assert set(client.resources()) == {"docs://leave", "docs://raw"}
    assert client.read("docs://leave") == "# Congé\r\n\n  no\t\n\n"
    assert client.read("docs://raw") == b"\xfb\xff\xfe"


def test_an_export_holds_the_live_content_the_draft_beside_it_and_no_secret(catalogue):
    data = exported()
    resources = {entry["uri"]: entry for entry in json.loads(data)["resources"]}
    assert list(resources) == ["docs://idea", "docs://leave", "docs://old.md", "docs://raw"]
    assert resources["docs://raw"]["config"] == {"blob": "+//+"}
    assert resources["docs://raw"]["draft"]["config"] == {"blob": "aGk="}
    assert "draft" not in resources["docs://leave"]
    assert json.loads(data)["connections"] == [
        {"name": "box", "scheme": "https", "host": "a.example", "auth": "bearer"}
    ]


def test_an_export_holds_only_what_the_user_may_view(catalogue):
    with pytest.raises(PermissionDenied):
        exported(user=user())
    sections = json.loads(exported(user=user(permissions=["view_entry"])))
    assert list(sections) == ["format", "resources", "resourceTemplates"]


def test_a_retired_entry_imports_though_its_back_end_is_gone(types):
    @types("down")
    class Down(ResourceHandler):
        def read(self, ctx):
            raise ReadError("down")

    publish("docs://{name}")
    load({"uri": "docs://x", "name": "x", "type": "down", "config": {}, "status": "retired"})
    assert not Client(user()).finds("docs://x")


def test_an_entry_whose_type_is_gone_is_still_exported(types):
    @types("passing")
    class Passing(ResourceHandler):
        def read(self, ctx):
            return "here"

    publish("a://1", type="passing")
    before = exported()
    del registry._handlers["passing"]
    assert exported() == before


def test_a_function_entry_takes_its_access_from_a_file_and_its_definition_from_the_code(
    monkeypatch,
):
    monkeypatch.setattr(function, "registered", {})
    resource("shop://stock", title="Stock")(lambda: "12")
    function_sync.sync()
    (entry,) = json.loads(exported())["resources"]
    load(entry | {"title": "Older code", "access": only("shop")})
    assert Client(user(groups=["shop"])).resources()["shop://stock"]["title"] == "Stock"
    assert not Client(user("outsider")).finds("shop://stock")

    function.registered.clear()
    assert json.loads(exported())["resources"] == []


def test_the_command_writes_to_standard_output_or_a_file(catalogue, tmp_path):
    output = io.StringIO()
    call_command("mcp_export", stdout=output)
    assert output.getvalue().encode() == exported()
    call_command("mcp_export", tmp_path / "catalogue.YML")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [exported("yaml")]


def test_a_failed_export_leaves_the_old_file_and_prints_nothing(
    catalogue, tmp_path, monkeypatch, capsys
):
    def unreachable(sha256):
        raise ReadError("The storage is down.")

    monkeypatch.setattr(uploads, "load", unreachable)
    (tmp_path / "catalogue.json").write_text("old")
    with pytest.raises(CommandError, match="storage is down"):
        call_command("mcp_export", tmp_path / "catalogue.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with pytest.raises(CommandError, match="storage is down"):
        call_command("mcp_export")
    assert capsys.readouterr().out == ""
