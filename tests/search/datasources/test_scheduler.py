import subprocess
import sys
import threading

from mcp_resources.search.datasources import worker
from tests.support import sources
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
from mcp_resources.search.datasources.scheduler import enqueue_waiting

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
    client, source, extract, threads = dial(), sources.source("kb"), worker.extract, []

    def spy(*args):
        threads.append(threading.current_thread().name)
        return extract(*args)

    monkeypatch.setattr(worker, "extract", spy)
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
