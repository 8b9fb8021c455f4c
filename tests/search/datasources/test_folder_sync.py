import subprocess
import sys
from importlib import import_module
from signal import Signals
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from django.utils import timezone

from mcp_resources import search
from mcp_resources.actions import datasources
from mcp_resources.actions.entries import drafts, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import DataSource, Entry, IndexLease, Part, Version
from mcp_resources.types.datasource.visibility import DOCUMENT_TEMPLATE
from mcp_resources.types.files import Folder
from tests.support import catalogue, sources
from tests.support.servers import ROOT, eventually, site_environment
from tests.support.sources import document_uri, png

ENTRY = "files://{+path}"


def publish_folder(folder, **config):
    return catalogue.publish(ENTRY, type="directory", config={"path": str(folder), **config})


@pytest.fixture
def folder(tmp_path, configure, transactional_db):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    folder = tmp_path / "docs"
    (folder / "hr").mkdir(parents=True)
    (folder / "guide.md").write_text("Guide")
    (folder / "hr" / "pay day.md").write_text("Pay")
    (folder / "archive.zip").write_bytes(b"PK")
    publish_folder(folder)
    return folder


def found(client, query):
    result = client.call("tools/call", name="search", arguments={"query": query})
    return [each["id"] for each in result["structuredContent"]["results"]]


def texts():
    return dict(Part.objects.values_list("document__name", "text"))


def test_a_sync_indexes_only_what_is_new_or_changed(folder):
    source = sources.source("kb", follows=ENTRY)
    assert texts() == {"guide.md": "Guide", "hr/pay day.md": "Pay"}
    (folder / "guide.md").write_text("A longer guide")
    (folder / "new.txt").write_text("New")
    datasources.sync_now([source], user=SYSTEM)
    assert {each.name for each in search.work(search.DATA_SOURCE, source.pk)} == {
        "guide.md",
        "new.txt",
    }
    assert texts() == {"guide.md": "A longer guide", "hr/pay day.md": "Pay", "new.txt": "New"}


def test_migrating_hides_what_a_stored_exclude_now_leaves_out(folder, dial):
    source = sources.source("kb", follows=ENTRY)
    uris = [document_uri(source.pk, name) for name in ("guide.md", "hr/pay day.md")]
    # As release 0.1.0 left it, to which this line excluded nothing.
    config = {"path": str(folder), "exclude": ["hr/, *.key"]}
    Version.objects.filter(entry__address=ENTRY).update(config=config)
    migration = import_module("mcp_resources.migrations.0009_apply_exclusions")
    migration.sync_again(apps, SimpleNamespace(connection=connection))
    client = dial()
    assert not client.finds(uris[1])
    sources.sync(source)
    assert [client.finds(uri) for uri in uris] == [True, False]


def test_a_file_removed_from_the_folder_goes_with_its_figure(folder, dial):
    (folder / "box.png").write_bytes(png())
    source, client = sources.source("kb", follows=ENTRY), dial()
    uris = [sources.figure_uris(source)["box"], document_uri(source.pk, "box.png")]
    assert all(map(client.finds, uris))
    (folder / "box.png").unlink()
    sources.sync(source)
    assert not any(map(client.finds, uris))
    assert set(texts()) == {"guide.md", "hr/pay day.md"}


def test_the_server_syncs_when_the_interval_is_over(folder, dial):
    source = sources.source("kb", follows=ENTRY, syncMinutes=5)
    assert 290 < (source.sync_due_at - timezone.now()).total_seconds() <= 300
    (folder / "new.txt").write_text("New")
    DataSource.objects.update(sync_due_at=timezone.now())
    client = dial()
    eventually(lambda: client.finds(document_uri(source.pk, "new.txt")))


def test_an_unreachable_folder_deletes_nothing(folder):
    source, before = sources.source("kb", follows=ENTRY), texts()
    moved = folder.rename(folder.with_name("away"))
    sources.sync(source)
    assert source.sync_error
    assert texts() == before
    moved.rename(folder)
    sources.sync(source)
    assert source.sync_error == ""


def test_a_file_that_has_become_unreadable_loses_its_text(folder):
    source = sources.source("kb", follows=ENTRY)
    (folder / "guide.md").write_bytes(bytes(range(256)) * 9)
    sources.sync(source)
    assert source.documents.get(name="guide.md").state == "failed"
    assert set(texts()) == {"hr/pay day.md"}


def restrict(folder):
    catalogue.user("clerk", groups=["hr"])
    tags_and_access.restrict(Entry.objects.filter(address=ENTRY), catalogue.only("hr"), user=SYSTEM)


def delete(folder):
    catalogue.retire(ENTRY)
    drafts.delete(Entry.objects.filter(address=ENTRY), user=SYSTEM)


HIDINGS = {
    "restricted": restrict,
    "retired": lambda folder: catalogue.retire(ENTRY),
    "deleted": delete,
    "excluded": lambda folder: publish_folder(folder, exclude=["hr/*"]),
    "hidden by a resource": lambda folder: catalogue.publish(
        "files://hr/pay%20day.md", access=catalogue.only("hr")
    ),
    "hidden by a template": lambda folder: catalogue.publish(
        "files://hr/{name}", access=catalogue.only("hr")
    ),
}


@pytest.mark.parametrize("hiding", HIDINGS)
def test_what_the_entry_stops_showing_is_gone_before_any_sync(folder, dial, hiding, monkeypatch):
    catalogue.publish(DOCUMENT_TEMPLATE, type="datasource", cache={"serverTtlMs": 600_000})
    source = sources.source("kb", follows=ENTRY)
    monkeypatch.setattr("mcp_resources.search.queue.waiting", lambda kinds: [])
    uri, client = document_uri(source.pk, "hr/pay day.md"), dial()
    assert client.text(uri) == "Pay"
    assert len([each for each in client.resources() if each.endswith("pay%20day.md")]) == 1
    assert len(found(client, "pay")) == 1
    HIDINGS[hiding](folder)
    assert found(client, "pay") == []
    assert not client.finds("files://hr/pay%20day.md")
    assert not client.finds(uri)
    assert uri not in client.resources()
    assert client.complete(DOCUMENT_TEMPLATE, "path", "hr") == []
    assert client.finds(document_uri(source.pk, "guide.md")) == hiding.startswith("hidden")


def test_a_new_version_of_the_entry_is_synced_unasked(folder, dial):
    source, client = sources.source("kb", follows=ENTRY), dial()
    client.templates()
    publish_folder(folder, exclude=["hr/*"])
    eventually(lambda: client.finds(document_uri(source.pk, "guide.md")))
    assert set(texts()) == {"guide.md"}


def test_only_a_folder_can_be_followed_and_only_by_who_may_view_it(folder):
    catalogue.publish("notes://{name}")
    with pytest.raises(ValidationError, match="directory, storage, ftp, sftp"):
        sources.source("kb", follows="notes://{name}")
    operator = catalogue.user(permissions=["add_datasource"])
    with pytest.raises(PermissionDenied, match="view_entry"):
        datasources.save({"slug": "kb", "follows": ENTRY}, user=operator)
    with pytest.raises(ValidationError, match="follows an entry"):
        sources.source("kb", {"a.md": "One"}, follows=ENTRY)


def during_the_walk(monkeypatch, event):
    walk = Folder.walk

    def once(self, **options):
        monkeypatch.setattr(Folder, "walk", walk)
        files = walk(self, **options)
        event()
        return files

    monkeypatch.setattr(Folder, "walk", once)


WALK_AND_DIE = """
import os, signal
from mcp_resources.types.files import Folder
from mcp_resources import search

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell ignores it for background jobs.
Folder.walk = lambda *args, **options: os.kill(os.getpid(), signal.{signal})
list(search.work(search.DATA_SOURCE, {pk}))
"""


@pytest.mark.parametrize("signal", ["SIGINT", "SIGKILL"])
def test_a_sync_resumes_after_its_process_ended_in_the_walk(folder, dial, signal):
    source = datasources.save({"slug": "kb", "follows": ENTRY}, user=SYSTEM)
    datasources.publish([source], user=SYSTEM)
    script = WALK_AND_DIE.format(signal=signal, pk=source.pk)
    ended = subprocess.run(
        [sys.executable, "manage.py", "shell", "--command", script],
        cwd=ROOT,
        env=site_environment(MCP_DIRECTORY_ROOTS=str(folder)),
        capture_output=True,
    )
    assert ended.returncode == -Signals[signal], ended.stderr
    IndexLease.objects.update(until=timezone.now())  # Spares the wait for the lease.
    client = dial()
    eventually(lambda: client.finds(document_uri(source.pk, "guide.md")))


def test_sync_now_during_a_walk_brings_another(folder, monkeypatch):
    def add_a_file():
        (folder / "new.txt").write_text("New")
        datasources.sync_now(DataSource.objects.all(), user=SYSTEM)

    during_the_walk(monkeypatch, add_a_file)
    sources.source("kb", follows=ENTRY)
    assert "new.txt" in texts()


def test_a_walk_that_crashes_is_reported_and_tried_again_soon(folder, monkeypatch):
    during_the_walk(monkeypatch, lambda: 1 / 0)
    source = sources.source("kb", follows=ENTRY)
    assert "The server's log has the details" in source.sync_error
    assert 290 < (source.sync_due_at - timezone.now()).total_seconds() <= 300


def test_an_upload_is_refused_if_the_source_has_begun_to_follow_meanwhile(folder):
    stale = sources.source("kb")
    sources.source("kb", follows=ENTRY)
    added = sources.add(stale, {"mine.md": "Mine"})
    assert (added.queued, [name for name, _reason in added.refused]) == ([], ["mine.md"])


@pytest.mark.parametrize("republished", [False, True])
def test_a_failed_file_is_said_to_be_served_only_if_it_is(folder, dial, monkeypatch, republished):
    source = sources.source("kb", follows=ENTRY)
    (folder / "guide.md").write_text("A longer guide")
    if republished:
        publish_folder(folder, exclude=["hr/*"])
    during_the_walk(monkeypatch, (folder / "guide.md").unlink)
    sources.sync(source)
    claimed = "still served" in source.documents.get(name="guide.md").error
    assert claimed == dial().finds(document_uri(source.pk, "guide.md")) == (not republished)
