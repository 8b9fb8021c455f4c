"""On SQLite a large import lets others write while it runs, and is still all or nothing."""

import base64
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest
from django.db import OperationalError, connection
from django.db.models.signals import post_save

from mcp_resources import signals
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import importing
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import staging
from mcp_resources.models import Entry, Tag, Upload, Version
from tests.support import catalogue

__test__ = connection.vendor == "sqlite"


@pytest.fixture(autouse=True)
def every_import_is_large(transactional_db, monkeypatch):
    monkeypatch.setattr(staging, "MIN_ENTRIES", 1)
    monkeypatch.setattr(staging, "_BYTES_PER_ENTRY", 2**40)


def run(text="imported", **options):
    blob = base64.b64encode(text.encode()).decode()
    shared = {"name": "entry", "tags": [text], "access": catalogue.only("new group")}
    resources = [
        {"uri": "docs://text", "type": "text", "config": {"text": text}, **shared},
        {"uri": "docs://file.txt", "type": "upload", "config": {"blob": blob}, **shared},
    ]
    options = {"publish": True, "force": True} | options
    return importing.import_document({"resources": resources}, user=SYSTEM, **options)


@contextmanager
def meanwhile(work):
    """Run work on another connection, while an import is writing its first version."""
    waiting = [work]

    def interrupt(**kwargs):
        with ThreadPoolExecutor(1) as other:
            if waiting:
                other.submit(waiting.pop()).result()
                other.submit(lambda: connection.close())

    post_save.connect(interrupt, Version)
    try:
        yield
    finally:
        post_save.disconnect(interrupt, Version)
    assert not waiting


def test_others_write_during_an_import_and_see_none_of_it_until_it_ends(dial):
    catalogue.publish("docs://retiring")
    catalogue.publish("docs://text", "before")
    client = dial()

    def other_work():
        assert not Entry.objects.filter(address="docs://file.txt").exists()
        catalogue.retire("docs://retiring")
        catalogue.publish("docs://added", "meanwhile", tags=["other"])

    with meanwhile(other_work):
        run()
    assert client.text("docs://added") == "meanwhile"
    assert not client.finds("docs://retiring")
    assert not client.finds("docs://text")
    member = dial(catalogue.token("member", groups=["new group"]))
    assert member.text("docs://text") == member.text("docs://file.txt") == "imported"
    found = member.call("tools/call", name="search", arguments={"query": "imported"})
    assert len(found["structuredContent"]["results"]) == 2
    assert not run().changes


@pytest.mark.parametrize("address", ["docs://text", "docs://file.txt"])
def test_an_import_writes_nothing_if_someone_changes_or_adds_one_of_its_entries(address):
    catalogue.publish("docs://text", "before")
    with meanwhile(lambda: catalogue.draft(address, "theirs")), pytest.raises(Conflict):
        run()
    assert Entry.objects.get(address=address).config["text"] == "theirs"
    assert (Version.objects.count(), Tag.objects.count(), Upload.objects.count()) == (1, 0, 0)
    assert run().changes


def test_an_import_that_fails_leaves_nothing_and_a_working_connection():
    with meanwhile(lambda: 1 / 0), pytest.raises(ZeroDivisionError):
        run()
    assert not Entry.objects.exists()
    assert run().changes


def test_an_import_removes_the_tags_and_files_that_it_replaces():
    run("first", publish=False)
    run("second", publish=False)
    assert list(Upload.objects.values_list("size", flat=True)) == [len("second")]
    assert set(Entry.objects.values_list("tags__name", flat=True)) == {"second"}


def test_signals_are_sent_once_the_import_is_in_the_real_database():
    def published(entry, **kwargs):
        catalogue.draft(f"{entry.address}/seen")

    signals.entry_published.connect(published)
    try:
        run()
    finally:
        signals.entry_published.disconnect(published)
    assert Entry.objects.filter(address__endswith="/seen").count() == 2


def test_a_copy_that_cannot_be_written_fails_as_the_database_would(monkeypatch, tmp_path):
    monkeypatch.setattr(staging, "TemporaryDirectory", lambda prefix: nullcontext(tmp_path / "no"))
    with pytest.raises(OperationalError):
        run()
    assert not Entry.objects.exists()
