"""The files of folders and bundles are searched by their content."""

import json
import signal
import subprocess
import sys

import pytest
from django.core.management import call_command
from django.utils import timezone

from mcp_resources import search as index
from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import ContentNote, Entry, IndexLease, SearchItem
from mcp_resources.search import stored_content
from mcp_resources.search.contents import items, notes
from tests.support import bundles, sources
from tests.support.catalogue import only, publish, retire
from tests.support.servers import ROOT, eventually, site_environment
from tests.support.tools import caller, fetch_section, found, reindex, search

ADDRESS = "docs://{+path}"
LEAVE = """---
title: Time off
description: Holidays and sickness
layout: walrus
---
# Leave

Everyone has 25 days.

## Parents

Parental leave lasts sixteen weeks.

## Sabbaticals

Ask your manager.
"""


@pytest.fixture
def folder(tmp_path, configure):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    (tmp_path / "leave.md").write_text(LEAVE)
    (tmp_path / "pay.txt").write_text("Salaries are paid monthly.")
    return tmp_path


def serve(**fields):
    entry = publish(ADDRESS, type="directory", config={"path": "."}, **fields)
    reindex()
    return entry


@pytest.fixture
def indexed_uris(monkeypatch):
    uris, item = [], items.item
    monkeypatch.setattr(items, "item", lambda uri, *args: uris.append(uri) or item(uri, *args))
    return uris


def test_a_file_is_found_by_its_text_and_its_section_is_one_fetch_away(folder):
    serve()
    result = search("how long is parental leave")[0]
    assert (result["id"], result["title"]) == ("docs://leave.md", "Time off")
    assert result["section"] == "Parents"
    document = fetch_section(result)
    assert document["text"] == "## Parents\n\nParental leave lasts sixteen weeks.\n\n"
    assert document["title"] == "Time off"
    assert (found("sickness"), found("layout")) == (["docs://leave.md"], [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_found_alike(folder, encoding):
    (folder / "leave.md").write_bytes(LEAVE.replace("\n", "\r\n").encode(encoding))
    serve()
    (result,) = search("sixteen")
    assert (result["title"], result["section"]) == ("Time off", "Parents")
    assert fetch_section(result)["text"].startswith("## Parents")


def test_an_index_that_is_behind_shows_only_what_a_read_would(folder):
    (folder / "old.md").write_text("monthly")
    (folder / "secret.md").write_text("monthly")
    serve()
    publish("docs://secret.md", access=only("board"))
    (folder / "old.md").unlink()
    (folder / "pay.txt").write_text("Wages are paid monthly, in arrears.")
    assert [(r["id"], r["text"]) for r in search("monthly")] == [
        ("docs://pay.txt", "Wages are paid monthly, in arrears.")
    ]
    assert found("salaries") == found("salarees") == []


def test_a_new_file_is_found_by_its_name_before_the_next_sweep(folder):
    serve()
    (folder / "travel.md").write_text("Trains")
    assert (found("travel"), found("trains")) == (["docs://travel.md"], [])
    reindex()
    assert found("trains") == ["docs://travel.md"]


def test_a_sweep_reads_only_what_has_changed(folder, indexed_uris):
    serve()
    indexed_uris.clear()
    (folder / "pay.txt").write_text("Weekly")
    (folder / "leave.md").touch()
    reindex()
    assert indexed_uris == ["docs://pay.txt"]


def test_work_that_breaks_off_goes_on_where_it_stopped(folder, indexed_uris, monkeypatch):
    monkeypatch.setattr(notes, "BATCH", 1)
    entry = publish(ADDRESS, type="directory", config={"path": "."})
    turn = index.work("content", entry.pk)
    next(turn)
    turn.close()
    assert ContentNote.objects.count() == 1
    assert len(list(index.work("content", entry.pk))) == 1
    assert sorted(indexed_uris) == ["docs://leave.md", "docs://pay.txt"]


READ_AND_DIE = """
import os, signal
from mcp_resources import search
from mcp_resources.search.contents import notes

notes.BATCH = 1
for uri in search.work("content", {pk}):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_server_finishes_what_a_killed_worker_began(folder, dial):
    entry = publish(ADDRESS, type="directory", config={"path": "."})
    command = [sys.executable, "manage.py", "shell", "--command", READ_AND_DIE.format(pk=entry.pk)]
    environment = site_environment(MCP_DIRECTORY_ROOTS=str(folder))
    ended = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True)
    assert (ended.returncode, ContentNote.objects.count()) == (-signal.SIGKILL, 1), ended.stderr
    IndexLease.objects.update(until=timezone.now())  # Spares the wait for the lease.
    dial().templates()
    eventually(lambda: found("sixteen") and found("salaries"))


@pytest.mark.parametrize("end", [lambda: retire(ADDRESS), lambda: serve(indexed=False)])
def test_content_leaves_the_index_with_its_entry_or_its_flag(folder, end):
    serve()
    end()
    assert found("salaries") == []
    reindex()
    assert not SearchItem.objects.filter(source__startswith="content").exists()


def test_failures_are_reported_and_the_other_files_are_still_found(folder):
    (folder / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    serve()
    reindex()
    (state,) = index.content_states(Entry.objects.all())
    assert (state.items, state.waiting, state.failed) == (3, 0, 1)
    assert state.failures[0][0] == "docs://broken.pdf"
    assert (found("broken"), found("salaries")) == (["docs://broken.pdf"], ["docs://pay.txt"])
    (folder / "broken.pdf").unlink()
    reindex()
    assert index.content_states(Entry.objects.all())[0].failed == 0


def test_a_folder_that_is_out_of_reach_keeps_its_index(folder):
    (folder / "inner").mkdir()
    (folder / "inner/a.md").write_text("walrus")
    publish(ADDRESS, type="directory", config={"path": "inner"})
    reindex()
    (folder / "inner").rename(folder / "unmounted")
    reindex()
    (state,) = index.content_states(Entry.objects.all())
    assert state.items == 1
    assert "does not exist" in state.error
    assert found("walrus") == []


def test_a_tag_or_a_collection_selects_a_folders_files(folder):
    serve(tags=["hr"])
    publish("a://memo", "Salaries rise.", tags=["news"])
    collections.save({"slug": "hr", "tags": ["hr"]}, user=SYSTEM)
    assert found("salaries", tag="hr") == ["docs://pay.txt"]
    assert found("salaries", tag="news") == ["a://memo"]
    assert found("salaries", caller(collection="hr")) == ["docs://pay.txt"]
    assert found("salaries", caller(collection="hr"), tag="news") == []


@pytest.mark.parametrize("indexed", [True, False])
def test_a_file_that_a_data_source_follows_is_found_and_listed_once(folder, indexed):
    entry = serve(indexed=indexed)
    sources.source("kb", follows=entry.address)
    reindex()
    assert len(found("salaries")) == len(found("pay")) == 1
    assert sorted(caller().resources()) == ["docs://leave.md", "docs://pay.txt"]
    publish("kb://{+path}", type="datasource", config={"source": "kb"}, tags=["kb"])
    collections.save({"slug": "kb", "tags": ["kb"]}, user=SYSTEM)
    assert found("salaries", caller(collection="kb")) == ["kb://pay.txt"]
    assert sorted(caller(collection="kb").resources()) == ["kb://leave.md", "kb://pay.txt"]


def test_a_single_file_is_searched_too(folder):
    publish("docs://pay", type="directory", config={"path": "pay.txt"})
    reindex()
    assert found("salaries") == ["docs://pay"]


def test_a_bundle_is_searched_as_it_is_published_and_only_changes_are_read(indexed_uris):
    bundles.publish({"leave.md": LEAVE, "pay.txt": "Monthly"}, ADDRESS)
    assert [(r["id"], r["title"]) for r in search("sixteen")] == [("docs://leave.md", "Time off")]
    indexed_uris.clear()
    bundles.publish({"leave.md": LEAVE, "pay.txt": "Fortnightly"}, ADDRESS)
    assert indexed_uris == ["docs://pay.txt"]
    assert (found("monthly"), found("fortnightly")) == ([], ["docs://pay.txt"])


def test_an_import_indexes_all_of_a_bundle_before_it_exits(folder, monkeypatch):
    monkeypatch.setattr(stored_content, "PUBLISH_SECONDS", 0)
    monkeypatch.setattr(notes, "BATCH", 1)
    call_command("mcp_import", str(folder), "--uri-prefix=docs://", "--bundle", "--publish")
    assert (found("sixteen"), found("salaries")) == (["docs://leave.md"], ["docs://pay.txt"])


def test_a_default_result_is_small_however_long_the_names(folder):
    for number in range(12):
        name = f"policies-for-working-away-from-the-office-{number}.md"
        (folder / name).write_text(f"# {'Working away ' * 4}\n\n" + 'A "remote" day. ' * 300)
    serve()
    result = caller().call_tool("search", query="remote")
    assert len(result["structuredContent"]["results"]) == 10
    assert len(json.dumps(result, ensure_ascii=False, separators=",:")) < 10_000
    assert len(found("remote", limit=12)) == 12
    assert caller().call_tool("search", query="remote", limit=51)["isError"]


def test_a_folder_lists_each_file_with_what_its_front_matter_says_now(folder):
    (folder / "wide.md").write_text("---\r\ntitle: Café\r\n---\r\n", "utf-16", newline="")
    publish(ADDRESS, type="directory", config={"path": str(folder)})
    listed = caller().resources()
    leave = listed["docs://leave.md"]
    assert (leave["title"], leave["description"]) == ("Time off", "Holidays and sickness")
    assert listed["docs://wide.md"]["title"] == "Café"
    assert "title" not in listed["docs://pay.txt"]
    (folder / "leave.md").write_text(LEAVE.replace("Time off", "Away"))
    publish("again://{+path}", type="directory", config={"path": str(folder)})
    assert caller().resources()["again://leave.md"]["title"] == "Away"


def test_a_word_that_has_left_the_front_matter_finds_nothing_at_once(folder):
    publish(ADDRESS, type="directory", config={"path": str(folder)})
    reindex()
    assert found("walrus") == ["docs://leave.md"]
    (folder / "leave.md").write_text(LEAVE.replace("walrus", "page"))
    assert found("walrus") == found("walrsu") == []


@pytest.mark.parametrize("is_behind", [False, True])
def test_a_short_introduction_is_fetched_with_its_subsections(folder, is_behind):
    text = "# Cars\n\nAbout parking.\n\n## Permits\n\nAsk Facilities.\n\n# Bikes\n\nUse the shed.\n"
    (folder / "cars.md").write_text(text)
    publish(ADDRESS, type="directory", config={"path": str(folder)})
    reindex()
    if is_behind:
        (folder / "cars.md").write_text(f"{text}Lock it.\n")
    assert fetch_section(search("parking")[0])["text"] == text[: text.index("# Bikes")]
    assert fetch_section(search("permits")[0])["text"] == "## Permits\n\nAsk Facilities.\n\n"
