import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from mcp_resources import search
from mcp_resources.models import IndexLease, SearchPassage, Unindexed
from mcp_resources.search import engine, entry_indexing, queue
from mcp_resources.search.datasources import document_indexing
from tests.support import catalogue, sources
from tests.support.servers import ROOT, eventually, site_environment
from tests.support.sources import document_uri

OWN_QUEUE = """
import django
from django.conf import settings

settings.INSTALLED_APPS += ["django_tasks_db"]
settings.TASKS = {"slow": {"BACKEND": "django_tasks_db.DatabaseBackend"}}
settings.MCP_RESOURCES = {"TASK_BACKEND": "slow"}
django.setup()

from django.core.files.base import ContentFile
from django.core.management import call_command
from django.db import connection
from django_tasks_db.models import DBTaskResult

from mcp_resources.actions import datasources, documents
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.search.queue import enqueue_waiting

with connection.schema_editor() as editor:
    editor.create_model(DBTaskResult)
source = datasources.save({"slug": "kb"}, user=SYSTEM)
documents.add(source, [ContentFile(b"One", "a.md")], user=SYSTEM)
enqueue_waiting()
enqueue_waiting()
print(DBTaskResult.objects.count(), source.documents.get().state)
call_command("db_worker", "--batch", "--backend=slow", "--no-startup-delay", verbosity=0)
print(source.documents.get().state)
with connection.schema_editor() as editor:
    editor.delete_model(DBTaskResult)
"""


def test_a_serving_process_indexes_in_the_background_with_nothing_else_started(dial, monkeypatch):
    client, source, extract, threads = dial(), sources.source("kb"), document_indexing.extract, []

    def spy(*args, **options):
        threads.append(threading.current_thread().name)
        return extract(*args, **options)

    monkeypatch.setattr(document_indexing, "extract", spy)
    client.templates()
    sources.add(source, {"a.md": "One"})
    eventually(lambda: client.finds(document_uri(source.pk, "a.md")))
    assert threads == ["mcp-indexing"]


def test_a_site_can_hand_the_work_to_its_own_queue(transactional_db):
    run = subprocess.run(
        [sys.executable, "-c", OWN_QUEUE],
        cwd=ROOT,
        env=site_environment(),
        capture_output=True,
        text=True,
    )
    assert run.stdout.splitlines() == ["1 queued", "indexed"], run.stderr


@pytest.fixture
def abandoned_entry():
    """An entry whose process died an hour ago, before it had indexed it."""
    entry = catalogue.publish("a://doc", "apple")
    Unindexed.objects.create(entry_id=entry.pk, since=timezone.now() - timedelta(hours=1))
    engine.remove(entry_indexing.SOURCE)


def test_a_serving_process_indexes_an_entry_that_a_dead_one_left(abandoned_entry, dial):
    dial().templates()
    eventually(SearchPassage.objects.filter(text="apple").exists)


def test_entries_that_fail_again_are_kept_but_not_retried_at_once(abandoned_entry, monkeypatch):
    monkeypatch.setattr(entry_indexing, "load_entries", lambda ids: 1 / 0)
    assert queue.waiting() == [(search.ENTRIES, 0)]
    queue.enqueue_waiting()
    assert queue.waiting() == []
    assert Unindexed.objects.exists()


def test_a_source_whose_task_was_lost_is_enqueued_again():
    source = sources.source("kb")
    sources.add(source, {"a.md": "One"})
    soon = timezone.now() + timedelta(minutes=1)
    IndexLease.objects.create(kind=search.DATA_SOURCE, source_id=source.pk, until=soon)
    queue.enqueue_waiting()
    assert source.documents.get().state == "queued"
    IndexLease.objects.update(until=timezone.now())
    queue.enqueue_waiting()
    assert source.documents.get().state == "indexed"


def test_a_task_that_names_no_kind_indexes_a_data_source():
    from mcp_resources.indexing.tasks import index_source

    source = sources.source("kb")
    sources.add(source, {"a.md": "One"})
    index_source.enqueue(source.pk)
    assert source.documents.get().state == "indexed"
