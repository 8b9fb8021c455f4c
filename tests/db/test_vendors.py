"""Changes that are made at the same moment."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection, connections

from mcp_resources import notify_updated
from mcp_resources.db.changes import log
from mcp_resources.models import Entry
from mcp_resources.models.search import Unindexed
from tests.support.catalogue import publish


def test_writers_wait_for_each_other_on_sqlites_default_options(transactional_db, monkeypatch):
    monkeypatch.delitem(connection.settings_dict["OPTIONS"], "transaction_mode", raising=False)

    def change(number):
        try:
            publish(f"docs://{number}")
            notify_updated(f"other://{number}")
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(change, range(8)))
    assert Entry.objects.filter(status="published").count() == 8
    assert not Unindexed.objects.exists()
    touched = log.between(log.Position(), log.head())
    assert {f"other://{number}" for number in range(8)} <= set().union(*touched.values())
