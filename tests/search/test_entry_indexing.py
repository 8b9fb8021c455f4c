"""The index follows every change to an entry."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from mcp_resources import ReadError
from mcp_resources.actions.entries import drafts, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.db import uploads
from mcp_resources.extraction import extractor
from mcp_resources.models import Entry, SearchItem, SearchPassage, Unindexed
from mcp_resources.search import entry_indexing
from mcp_resources.search.queue import enqueue_waiting
from tests.support.catalogue import draft, only, publish, retire
from tests.support.sources import pdf
from tests.support.tools import caller, found, upload


def entry():
    return Entry.objects.get()


def test_only_the_live_version_is_found():
    draft("a://doc", "apple")
    assert found("apple") == []
    first = publish("a://doc", "apple").live
    draft("a://doc", "banana")
    assert (found("apple"), found("banana")) == (["a://doc"], [])
    publishing.publish([entry()], user=SYSTEM)
    assert (found("apple"), found("banana")) == ([], ["a://doc"])
    publishing.roll_back(entry(), first, user=SYSTEM)
    assert (found("apple"), found("banana")) == (["a://doc"], [])
    retire("a://doc")
    assert found("apple") == []
    publishing.publish([entry()], user=SYSTEM)
    assert found("apple") == ["a://doc"]
    retire("a://doc")
    drafts.delete([entry()], user=SYSTEM)
    assert [model.objects.count() for model in (SearchItem, SearchPassage, Unindexed)] == [0, 0, 0]


def test_tags_and_access_apply_with_no_publish():
    publish("a://doc", "apple", tags=["fruit"], access=only("growers"))
    tags_and_access.tag([entry()], add=["orchard"], remove=["fruit"], user=SYSTEM)
    assert found("apple") == []
    tags_and_access.restrict([entry()], {"visibility": "authenticated"}, user=SYSTEM)
    assert (found("orchard"), found("fruit")) == (["a://doc"], [])


def test_a_change_that_is_rolled_back_is_not_indexed():
    publish("a://doc", "apple")
    with transaction.atomic():
        publish("a://doc", "banana")
        transaction.set_rollback(True)
    assert (found("apple"), found("banana")) == (["a://doc"], [])


def test_a_file_is_read_once_and_outside_any_transaction(monkeypatch):
    calls, extract = [], extractor.extract_text

    def watched(*args, **options):
        calls.append(connection.in_atomic_block)
        return extract(*args, **options)

    monkeypatch.setattr(extractor, "extract_text", watched)
    with transaction.atomic():
        upload("a://report.pdf", pdf(["apple"]))
    tags_and_access.tag([entry()], add=["fruit"], user=SYSTEM)
    assert found("apple fruit") == ["a://report.pdf"]
    assert calls == [False]


def test_a_file_with_no_readable_text_is_found_by_its_title(caplog):
    upload("a://broken.pdf", b"%PDF-1.7 and no more", title="Apple")
    upload("a://data.bin", bytes(range(256)), title="Apple")
    assert found("apple") == ["a://broken.pdf", "a://data.bin"]
    assert "a://broken.pdf can be found by its description alone" in caplog.text


@pytest.fixture
def crash(monkeypatch):
    """Make a change whose process dies between its commit and its indexing."""

    def crash(change):
        with monkeypatch.context() as patch:
            patch.setattr(entry_indexing, "catch_up", lambda ids: None)
            change()

    return crash


def test_an_index_that_is_behind_shows_nothing_that_it_should_not(crash):
    for name in ("retired", "hidden", "replaced"):
        publish(f"a://{name}", "apple")
    crash(lambda: retire("a://retired"))
    crash(lambda: publish("a://hidden", "apple", access=only("board")))
    crash(lambda: publish("a://replaced", "banana"))
    assert found("apple") == []


def test_what_a_crash_left_undone_is_indexed_later(crash, monkeypatch):
    crash(lambda: publish("a://doc", "apple"))
    enqueue_waiting()
    assert found("apple") == []
    monkeypatch.setattr(entry_indexing, "ABANDONED", timedelta(0))
    enqueue_waiting()
    assert found("apple") == ["a://doc"]


def test_a_slow_indexer_does_not_undo_a_later_change(crash, monkeypatch):
    crash(lambda: publish("a://doc", "apple"))
    write = entry_indexing._write

    def overtaken(*args):
        monkeypatch.setattr(entry_indexing, "_write", write)
        publish("a://doc", "banana")
        write(*args)

    monkeypatch.setattr(entry_indexing, "_write", overtaken)
    entry_indexing.catch_up([entry().pk])
    assert (found("apple"), found("banana")) == ([], ["a://doc"])


def test_the_index_survives_dumpdata_and_loaddata(tmp_path):
    publish("a://doc", "apple")
    dump = str(tmp_path / "dump.json")
    call_command("dumpdata", "mcp_resources", output=dump)
    call_command("flush", interactive=False)
    call_command("loaddata", dump, verbosity=0)
    assert found("apple", caller()) == ["a://doc"]


ESCAPED = b"<p>Write &lt;script&gt; before the walrus, and &amp;lt;b&amp;gt; after.</p>"


def test_a_page_is_indexed_the_same_after_a_change_of_tags_or_access():
    upload("a://page.html", ESCAPED, mimeType="text/html")
    before = SearchPassage.objects.get().text
    tags_and_access.tag([entry()], add=["fruit"], user=SYSTEM)
    tags_and_access.restrict([entry()], {"visibility": "public"}, user=SYSTEM)
    assert found("walrus") == ["a://page.html"]
    assert SearchPassage.objects.get().text == before


@pytest.mark.parametrize("markup", ["<!-- <script> -->", '<script src="a"/>', "<style-guide>"])
def test_what_only_looks_like_a_script_hides_no_text(markup):
    publish("a://page", f"{markup}<p>walrus</p><script>otter</script>", mimeType="text/html")
    assert (found("walrus"), found("otter")) == (["a://page"], [])


def test_text_between_a_less_than_and_a_greater_than_sign_is_found():
    publish("a://page", "<p>if a < b and walrus c > d</p>", mimeType="text/html")
    assert found("walrus") == ["a://page"]


def test_a_file_that_its_storage_failed_to_give_is_indexed_later(crash, monkeypatch):
    def fail(sha256):
        raise ReadError("The storage is down.")

    crash(lambda: upload("a://doc.txt", b"walrus", title="Apple"))
    monkeypatch.setattr(entry_indexing, "ABANDONED", timedelta(0))
    with monkeypatch.context() as outage:
        outage.setattr(uploads, "in_database", lambda digests: {})
        outage.setattr(uploads, "load", fail)
        enqueue_waiting()
    assert (found("apple"), found("walrus")) == (["a://doc.txt"], [])
    enqueue_waiting()
    assert found("walrus") == ["a://doc.txt"]
