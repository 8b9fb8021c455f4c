"""Changes that one process makes, as clients of two others see them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.db import connection, transaction
from django.utils import timezone

from mcp_resources.actions import tokens
from mcp_resources.actions.entries import drafts
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Entry, SessionRecord
from mcp_resources.server import runtime
from mcp_resources.server.clients import session_relay
from tests.support.catalogue import draft, only, publish, retire, token, user
from tests.support.clients import HANDSHAKES, PATIENCE
from tests.support.servers import eventually

HANDSHAKE = HANDSHAKES[0]


def catch_up(clients, uri):
    """Publish a marker, and wait until every client's process has it and so all before it."""
    publish(uri)
    for client in clients:
        eventually(lambda client=client: client.finds(uri))


def updates(client):
    """The URIs of the updates that have come, and were not taken."""
    client.resources()
    taken, client.backlog = client.backlog, []
    return [each["params"]["uri"] for each in taken if each["method"].endswith("/updated")]


def check_that_each_change_arrives(dial, servers, name):
    group = f"{name}-staff"
    edited, retired, restricted, deleted, guarded, orphaned = uris = [
        f"{name}://{number}" for number in range(6)
    ]
    for uri in (edited, retired, restricted, deleted):
        publish(uri)
    publish(guarded, access=only(group))
    publish(orphaned, access=only(f"{name}-gone"))
    secret = token(name, groups=[group, f"{name}-gone"])
    clients = [dial(secret, to=server) for server in servers]
    catch_up(clients, f"{name}://start")
    for client in clients:
        assert client.subscribe(*uris) == uris

    publish(edited, "second")
    for client in clients:
        assert client.notification("resources/updated")["uri"] == edited
        assert client.text(edited) == "second"
    catch_up(clients, f"{name}://after-the-publish")
    assert [updates(client) for client in clients] == [[], []]

    @transaction.atomic
    def retire_and_delete_between_two_polls():
        retire(deleted)
        drafts.delete(Entry.objects.filter(address=deleted), user=SYSTEM)

    for uri, change in {
        retired: lambda: retire(retired),
        restricted: lambda: draft(restricted, access=only("nobody")),
        deleted: retire_and_delete_between_two_polls,
        guarded: lambda: user(name).groups.remove(Group.objects.get(name=group)),
        orphaned: Group.objects.filter(name=f"{name}-gone").delete,
    }.items():
        assert all(client.finds(uri) for client in clients)
        change()
        for client in clients:
            client.notification("resources/list_changed")
            eventually(lambda client=client, uri=uri: not client.finds(uri))
            assert uri not in client.resources()
            client.backlog.clear()

    record, second_secret = tokens.issue(user(name), user=SYSTEM)
    doomed = [dial(second_secret, to=server) for server in servers]
    tokens.revoke([record], user=SYSTEM)
    assert all(client.closed.wait(PATIENCE) for client in doomed)
    assert all(client.finds(edited) for client in clients)

    account = user(name)
    account.is_active = False
    account.save()
    assert all(client.closed.wait(PATIENCE) for client in clients)


def check_that_a_session_keeps_its_subscriptions(dial, servers):
    uris = ["session://a", "session://b", "session://dropped"]
    for uri in uris:
        publish(uri)
    secret = token("alternating")
    watchers = [dial(secret, to=server) for server in servers]
    catch_up(watchers, "session://start")
    client = dial(secret, "http", HANDSHAKE, to=servers)
    assert client.subscribe(*uris) == uris
    client.call("resources/unsubscribe", uri="session://dropped")
    for uri in reversed(uris):
        publish(uri, "second")
    heard = {client.notification("resources/updated")["uri"] for _ in range(2)}
    assert heard == {"session://a", "session://b"}
    catch_up(watchers, "session://end")
    assert updates(client) == []


def check_that_concurrent_publishers_lose_nothing(dial, servers):
    def work(publisher):
        try:
            for number in range(4):
                publish(f"race://{publisher}/{number}", "first")
                publish(f"race://{publisher}/{number}", f"last of {publisher}")
            retire(f"race://{publisher}/0")
        finally:
            connection.close()

    clients = [dial(token("racing"), to=server) for server in servers]
    with ThreadPoolExecutor(8) as publishers:
        list(publishers.map(work, range(8)))
    catch_up(clients, "finish://line")
    live = Entry.objects.filter(address__startswith="race:", status="published")
    stored = {entry.address: entry.live.config["text"] for entry in live}
    assert stored == {f"race://{p}/{n}": f"last of {p}" for p in range(8) for n in (1, 2, 3)}
    for client in clients:
        listed = [uri for uri in client.resources() if uri.startswith("race:")]
        assert {uri: client.text(uri) for uri in listed} == stored


# Starting processes is what costs time, so each pair serves several checks.
def test_processes_agree_through_the_database_alone(launch, dial):
    servers = launch(2)
    check_that_each_change_arrives(dial, servers, "polled")
    check_that_a_session_keeps_its_subscriptions(dial, servers)
    check_that_concurrent_publishers_lose_nothing(dial, servers)


def test_processes_agree_with_redis_and_after_it_stops(redis, launch, dial):
    servers = launch(2, REDIS_URL=redis.url)
    check_that_each_change_arrives(dial, servers, "woken")
    check_that_a_session_keeps_its_subscriptions(dial, servers)
    check_that_concurrent_publishers_lose_nothing(dial, servers)
    redis.stop()
    check_that_each_change_arrives(dial, servers, "stopped")


def test_redis_wakes_a_process_that_never_polls_and_does_so_again_after_a_restart(
    redis, launch, dial
):
    never = {"db.changes.follower.POLL_SECONDS": 3600, "db.changes.follower.FRESH_SECONDS": 3600}
    (server,) = launch(tuned=never, REDIS_URL=redis.url)
    client = dial(to=server)

    def is_woken(uri):
        # A message is lost if it comes before the process has joined, so change it each time.
        publish(uri, str(timezone.now()))
        return client.finds(uri)

    eventually(lambda: is_woken("docs://before"))
    redis.stop()
    publish("docs://meanwhile")
    assert not client.finds("docs://meanwhile")
    redis.start()
    eventually(lambda: is_woken("docs://after"))
    assert client.finds("docs://meanwhile")


@pytest.fixture
def short_days(monkeypatch):
    monkeypatch.setattr(runtime, "HOUSEKEEPING_SECONDS", 0.05)
    monkeypatch.setattr(session_relay, "RENEW_SECONDS", 0)


def test_a_session_that_is_idle_for_a_day_is_still_notified(short_days, dial, monkeypatch):
    publish("docs://guide")
    client = dial("new", "http", HANDSHAKE)
    client.subscribe("docs://guide")
    now = timezone.now
    for hours in (18, 36):
        monkeypatch.setattr(timezone, "now", lambda hours=hours: now() + timedelta(hours=hours))
        soon = timezone.now() + timedelta(hours=23)
        eventually(lambda soon=soon: not SessionRecord.objects.filter(expires_at__lt=soon).exists())
    # This has the stream read its subscriptions from the database again.
    publish("docs://other")
    client.subscribe("docs://other")
    publish("docs://guide", "second")
    assert client.notification("resources/updated")["uri"] == "docs://guide"
