"""What 0.1.0 had in its search index is carried over, unless it may be damaged."""

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from mcp_resources.extraction import extractor
from mcp_resources.search import reextraction
from tests.support.sources import docx
from tests.support.tools import found, reindex, upload

RELEASED = ("mcp_resources", "0002_search_index")


def upgrade(entry, *pieces):
    """Migrate from 0.1.0, whose index had these pieces of an entry's text."""
    call_command("migrate", *RELEASED, verbosity=0)
    apps = MigrationExecutor(connection).loader.project_state(RELEASED).apps
    for position, text in reversed(list(enumerate(pieces))):
        apps.get_model("mcp_resources", "Passage").objects.create(
            entry_id=entry.pk, version_id=entry.live_id, position=position, text=text
        )
    call_command("migrate", verbosity=0)


def test_an_uploads_old_text_is_searched_until_its_file_is_read_again(
    transactional_db, monkeypatch
):
    entry = upload("files://plan.docx", docx("The harbour opens."))
    with monkeypatch.context() as patch:
        patch.setattr(extractor, "extract_text", lambda *a, **k: pytest.fail("It read the file."))
        upgrade(entry, "The wal", "rus sleeps.")
        assert (found("walrus"), found("harbour")) == (["files://plan.docx"], [])
    monkeypatch.setattr(reextraction, "_settled", None)  # An upgrade starts a new process.
    reindex()
    assert (found("walrus"), found("harbour")) == ([], ["files://plan.docx"])


def test_a_page_that_lost_its_text_has_it_again_after_migrating(transactional_db):
    entry = upload("files://page.html", b"<p>1 &lt; 2 for a walrus</p>")
    upgrade(entry, "1")
    assert found("walrus") == ["files://page.html"]
