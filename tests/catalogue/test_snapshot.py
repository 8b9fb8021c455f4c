"""A snapshot that follows the log equals one that is loaded afresh."""

import asyncio
import random
import threading
import time
from concurrent.futures import Future

import pytest
from django.contrib.auth.models import Group

from mcp_resources.actions import collections
from mcp_resources.actions.entries import drafts, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.catalogue import snapshot as snapshots
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.db import changes
from mcp_resources.db.changes import follower, log, wake
from mcp_resources.models import Change, Collection, Entry, Generation, Version
from tests.support.catalogue import draft, only, publish, retire
from tests.support.clients import RpcFailure
from tests.support.servers import eventually

ADDRESSES = ["d://a", "d://b", "d://a%26b", "d://a/b/", "d://{x}", "d://a/{+y}", "d://a%26/{z}"]
RULES = [{}, {"visibility": "public"}, only("hr"), only("hr", "it", scopes=["pay"])]


def change_something(rng):
    address = rng.choice(ADDRESSES)
    entries = list(Entry.objects.filter(address__in=rng.sample(ADDRESSES, 3)))
    versions = list(Version.objects.filter(entry__address=address).order_by("number"))
    version = rng.choice(versions) if versions else None
    rng.choice(
        [
            lambda: draft(address, str(rng.random())),
            lambda: publish(address, str(rng.random())),
            lambda: publishing.publish(entries, user=SYSTEM),
            lambda: publishing.retire(entries[:1], user=SYSTEM),
            lambda: drafts.delete([e for e in entries if e.status != "published"], user=SYSTEM),
            lambda: tags_and_access.tag(entries, add=[rng.choice("xy")], remove=["x"], user=SYSTEM),
            lambda: tags_and_access.restrict(entries, rng.choice(RULES), user=SYSTEM),
            lambda: version and publishing.roll_back(version.entry, version, user=SYSTEM),
            lambda: (
                version
                and publishing.keep_available(
                    version.entry, version, rng.random() < 0.7, user=SYSTEM
                )
            ),
            lambda: collections.save(
                {"slug": "c", "tags": [rng.choice("xy")]}, Collection.objects.first(), user=SYSTEM
            ),
        ]
    )()


def contents(snapshot):
    addresses = snapshot.addresses
    matches = [addresses.match(uri) for uri in ("d://q", "d://a/q", "d://a%26/q", "d://a&/q")]
    competitors = [addresses.competitors("d://a&b", matches[0])] if matches[0] else []
    shared = (snapshot.entries, snapshot.collections, snapshot.audiences, snapshot.listers)
    indexes = map(vars, (snapshot.fixed_index, snapshot.template_index, snapshot.lister_index))
    return (*shared, *indexes, matches, competitors)


@pytest.mark.django_db
@pytest.mark.parametrize("seed", range(4))
def test_any_history_leaves_the_snapshot_equal_to_the_database(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(snapshots, "PATCH_LIMIT", 3)
    Group.objects.bulk_create([Group(name="hr"), Group(name="it")])
    snapshot, position = Snapshot.load(), log.head()
    for _ in range(25):
        for _ in range(rng.randint(1, 4)):
            change_something(rng)
        touched, position = log.between(position, log.head()), log.head()
        assert touched is not None
        snapshot = snapshot.apply(snapshot.prepare(touched))
        assert contents(snapshot) == contents(Snapshot.load())
    assert snapshot.entries


@pytest.mark.django_db
def test_a_gap_a_rewind_and_a_restored_database_each_demand_a_reload():
    publish("docs://a")
    backup, first = Generation.objects.get(), log.head()
    publish("docs://b")
    second = log.head()
    assert len(log.between(first, second)[log.Kind.ENTRY]) == 1

    Change.objects.filter(generation=second.generation).delete()
    assert log.between(first, second) is None

    backup.save()
    assert log.between(second, log.head()) is None
    for address in ("docs://c", "docs://d"):
        publish(address)
        assert log.between(second, log.head()) is None


def test_a_process_that_finds_a_gap_reloads_everything(dial):
    publish("docs://a")
    client = dial()
    assert client.finds("docs://a")
    Entry.objects.update(status="retired")
    Generation.objects.update(value=1000)
    assert eventually(lambda: not client.finds("docs://a"))


def test_an_address_that_is_freed_and_taken_between_two_polls_goes_to_the_new_entry(dial):
    publish("docs://a", "old")
    client = dial()
    assert client.text("docs://a") == "old"
    with changes.recording():
        retire("docs://a")
        drafts.delete(Entry.objects.all(), user=SYSTEM)
        publish("docs://a", "new")
    assert client.text("docs://a") == "new"


def test_a_process_that_stalled_serves_nothing_from_before_the_stall(dial, server, monkeypatch):
    async def stall(request):
        stalled.set()
        request.result()
        time.sleep(follower.FRESH_SECONDS)  # noqa: ASYNC251

    publish("docs://a")
    client, stalled, request = dial(), threading.Event(), Future()
    assert client.finds("docs://a")
    # As if another process made the change.
    monkeypatch.setattr(wake, "followers", set())
    asyncio.run_coroutine_threadsafe(stall(request), server.loop)
    assert stalled.wait(20)
    retire("docs://a")
    request.set_result(client.start("resources/read", uri="docs://a"))
    with pytest.raises(RpcFailure, match="not found"):
        client.finish(request.result())
