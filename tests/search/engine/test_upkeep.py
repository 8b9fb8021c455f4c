"""A change of settings, search by meaning with a real model, and ``mcp_reindex``."""

import io
import subprocess
import sys
import threading

import pytest
from django.core.management import CommandError, call_command

from mcp_resources.search import engine
from mcp_resources.search.engine import embeddings, encoder
from tests.support.search_engine import found, put
from tests.support.servers import ROOT, eventually

MODEL = "Xenova/all-MiniLM-L6-v2"
TEXTS = {
    "leave": "Staff get twenty days of paid vacation.",
    "laptop": "Report a stolen laptop to security.",
    "bread": "Knead the dough and let it rise overnight.",
}


@pytest.fixture(autouse=True)
def _no_model_yet(monkeypatch):
    monkeypatch.setattr(embeddings, "_model", None)


@pytest.fixture(scope="module")
def folder():
    try:
        return encoder.folder_of(MODEL)
    except Exception as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")


def reindex():
    output = io.StringIO()
    call_command("mcp_reindex", stdout=output, stderr=io.StringIO())
    return output.getvalue()


def test_search_works_before_and_after_a_change_of_languages_is_indexed(configure):
    put(english="Running costs", german={"text": "Die Häuser", "labels": ["all"]})
    configure(SEARCH_LANGUAGES=["de"])
    assert engine.status().outdated == 2
    assert (found("running"), found("Haus")) == (["english"], [])
    assert reindex() == "The index is up to date: 2 items in 2 passages.\n"
    assert (found("running"), found("Haus", filters=[["all"]])) == (["english"], ["german"])
    assert engine.status().outdated == 0


def test_a_server_rebuilds_the_index_unaided(configure, dial, folder):
    put(**TEXTS)
    configure(SEARCH_LANGUAGES=["en", "de"], SEARCH_MODEL=MODEL)
    dial().call("tools/list")
    eventually(lambda: engine.status().waiting == 0)
    assert found("holiday allowance") == ["leave"]


def test_meaning_finds_what_shares_no_word_and_nothing_unrelated(configure, folder):
    configure(SEARCH_MODEL=str(folder))
    put(**TEXTS, long="Nothing of note happened. " * 100 + "Our cat caught a mouse. " * 20)
    assert found("holiday allowance") == []
    assert "embedded by" in reindex()
    assert found("holiday allowance") == ["leave"]
    assert found("someone took my computer") == ["laptop"]
    assert found("kitten hunting rodents") == ["long"]
    assert found("quantum chromodynamics") == found("holiday allowance", filters=[["x"]]) == []


def test_only_a_changed_passage_waits_for_its_embedding_and_words_find_it(configure, folder):
    configure(SEARCH_MODEL=MODEL)
    put(**TEXTS, page="# One\nA seal\n# Two\nAn otter")
    reindex()
    put(page={"text": "# One\nA seal\n# Two\nA walrus", "labels": ["new"]})
    assert engine.status().waiting == 1
    assert found("walrus")[0] == "page"


def test_a_failed_model_leaves_words_working_and_says_why(configure, tmp_path, folder):
    configure(SEARCH_MODEL=str(tmp_path / "model"))
    put(**TEXTS)
    assert found("laptop") == ["laptop"]
    assert "has no ONNX model" in engine.status().error
    assert not engine.uses_meaning()
    with pytest.raises(CommandError, match="has no ONNX model"):
        reindex()
    (tmp_path / "model").symlink_to(folder)
    reindex()
    assert (engine.status().error, found("holiday allowance")) == ("", ["leave"])


def test_a_missing_extra_is_named(configure, monkeypatch):
    monkeypatch.setitem(sys.modules, encoder.__name__, None)
    configure(SEARCH_MODEL=MODEL)
    with pytest.raises(CommandError, match=r"django-mcp-resources\[semantic\]"):
        reindex()


def test_a_process_exits_cleanly_while_it_embeds(folder):
    script = f"""if True:
        import django, threading
        django.setup()
        from mcp_resources.search.engine.encoder import Encoder
        encoder = Encoder({MODEL!r})
        endless = iter(lambda: encoder.of_passage("word " * 100) is None, True)
        threading.Thread(target=any, args=[endless], daemon=True).start()
        encoder.of_query("word")
    """
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_no_search_waits_for_a_download(configure, monkeypatch, folder):
    downloaded = threading.Event()
    monkeypatch.setattr(encoder, "folder_of", lambda name: downloaded.wait() and folder)
    monkeypatch.setattr(embeddings, "LOAD_SECONDS", 0.01)
    configure(SEARCH_MODEL=MODEL)
    put(**TEXTS)
    assert found("laptop") == ["laptop"]
    downloaded.set()
    reindex()
    assert found("holiday allowance") == ["leave"]
