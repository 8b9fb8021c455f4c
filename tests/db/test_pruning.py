"""Tables that grow with time are pruned."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from mcp_resources.db import pruning
from mcp_resources.db.batching import BATCH
from mcp_resources.models import CallRecord, Event, SessionRecord, Ticket, Token, Usage, Version
from mcp_resources.server import runtime
from tests.support import catalogue
from tests.support.servers import eventually


def ago(**time):
    return timezone.now() - timedelta(**time)


def test_a_serving_process_keeps_a_month_of_usage_and_all_history(dial, monkeypatch):
    monkeypatch.setattr(runtime, "PRUNING_SECONDS", 0.05)
    entry = catalogue.publish("docs://guide")
    Event.objects.update(at=ago(days=5000))
    Version.objects.update(published_at=ago(days=5000))
    old = [Usage(entry=entry, hour=ago(days=32, hours=n)) for n in range(BATCH + 5)]
    Usage.objects.bulk_create([*old, Usage(entry=entry, hour=ago(days=30), reads=7)])
    dial()
    eventually(lambda: list(Usage.objects.values_list("reads", flat=True)) == [7])
    assert (Event.objects.count(), Version.objects.count()) == (2, 1)


@pytest.mark.parametrize(
    ("model", "key", "field"),
    [
        (Ticket, "digest", "expires_at"),
        (CallRecord, "key", "expires_at"),
        (SessionRecord, "key", "expires_at"),
        (Session, "session_key", "expire_date"),
    ],
)
def test_rows_go_once_they_have_expired(db, model, key, field):
    model.objects.create(**{key: "expired", field: ago(seconds=1)})
    model.objects.create(**{key: "valid", field: ago(minutes=-1)})
    assert not pruning.prune()
    assert list(model.objects.values_list(key, flat=True)) == ["valid"]


@pytest.mark.parametrize("field", ["expires_at", "revoked_at"])
def test_a_token_is_listed_for_a_year_after_it_ends(db, field):
    for name, ended in {"old": ago(days=366), "recent": ago(days=364), "valid": None}.items():
        catalogue.token(name)
        Token.objects.filter(user__username=name).update(created_at=ago(days=999), **{field: ended})
    pruning.prune()
    assert set(Token.objects.values_list("user__username", flat=True)) == {"recent", "valid"}


def test_the_oldest_rows_beyond_a_cap_go(db, monkeypatch):
    monkeypatch.setattr(pruning, "retentions", {})
    pruning.register(pruning.Retention(Usage, "hour", lambda: 30, max_rows=lambda: 2))
    entry = catalogue.draft("docs://guide")
    Usage.objects.bulk_create(Usage(entry=entry, hour=ago(hours=n), reads=n) for n in (3, 1, 4, 2))
    pruning.prune()
    assert set(Usage.objects.values_list("reads", flat=True)) == {1, 2}
