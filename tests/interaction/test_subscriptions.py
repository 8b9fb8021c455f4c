"""Who is told of which change."""

import queue
from itertools import count

import pytest
from django.db import transaction

from mcp_resources import NotFound, ResourceHandler, notify_updated, signals
from mcp_resources.actions import collections, tokens
from mcp_resources.actions.entries import publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Token
from tests.support.catalogue import draft, only, publish, retire, token, user
from tests.support.clients import STATELESS, RpcFailure

LIST = "list changed"
ERAS = pytest.mark.parametrize("revision", [STATELESS, "2025-11-25"])


class Subscriber:
    """A client whose ``news`` is complete: it reads up to a marker that is sent after them."""

    _markers = count()

    def __init__(self, client, *uris):
        self.client = client
        self.marker = f"marker://{next(self._markers)}"
        assert client.subscribe(self.marker, *uris) == [self.marker, *uris]

    def news(self):
        # A request first, so that the marker is a later step of the log than the change.
        self.client.call("resources/templates/list")
        notify_updated(self.marker)
        heard = []
        while True:
            message = self.client.take(lambda each: "method" in each)
            if (uri := message.get("params", {}).get("uri", LIST)) == self.marker:
                return sorted(heard)
            heard.append(uri)


@pytest.fixture(autouse=True)
def _marker(server):
    publish("marker://{n}", tags=["hr"])


def test_each_change_is_told_once(dial_each):
    entry = publish("docs://guide")
    publish("notes://{n}")
    subscriber = Subscriber(dial_each(), "DOCS://guide", "notes://1")
    draft("docs://guide", "second")
    assert subscriber.news() == []
    entry = publish("docs://guide", "second")
    assert subscriber.news() == ["DOCS://guide", LIST]
    tags_and_access.tag([entry], add=["new"], user=SYSTEM)
    assert subscriber.news() == [LIST]
    notify_updated("notes://%31", "notes://2")
    assert subscriber.news() == ["notes://1"]
    retire("notes://{n}")
    assert subscriber.news() == [LIST, "notes://1"]


@ERAS
def test_only_who_could_see_an_entry_before_or_after_is_told(dial_each):
    entry = publish("docs://pay")
    outsider = Subscriber(dial_each(), "docs://pay")
    insider = Subscriber(dial_each(token("insider", groups=["hr"])), "docs://pay")
    tags_and_access.restrict([entry], only("hr"), user=SYSTEM)
    assert (outsider.news(), insider.news()) == (["docs://pay", LIST], [])
    publish("docs://pay", "more")
    notify_updated("docs://pay")
    assert outsider.news() == []
    assert "docs://pay" in insider.news()
    user("reader", groups=["hr"])
    assert outsider.client.notification("resources/updated")["uri"] == "docs://pay"
    assert outsider.news() == [LIST]


@ERAS
def test_a_hidden_uri_cannot_be_subscribed_to(dial_each):
    publish("docs://pay", access=only("hr"))
    assert dial_each().subscribe("docs://pay", "docs://absent") == []


def test_a_bulk_change_is_one_list_changed(dial):
    entries = [draft(f"docs://{number}") for number in range(20)]
    subscriber = Subscriber(dial())
    publishing.publish(entries, user=SYSTEM)
    assert subscriber.news() == [LIST]


def test_a_new_entry_that_takes_a_uri_from_a_template_is_told(dial):
    publish("docs://{name}")
    subscriber = Subscriber(dial(), "docs://a", "docs://b")
    publish("docs://a")
    assert subscriber.news() == ["docs://a", LIST]


def test_notify_updated_waits_for_the_commit(dial):
    publish("docs://guide")
    subscriber = Subscriber(dial(), "docs://guide")
    with transaction.atomic():
        notify_updated("docs://guide")
        transaction.set_rollback(True)
    assert subscriber.news() == []


def test_a_collections_subscriber_follows_its_tags(dial):
    publish("docs://guide", tags=["hr", "all"])
    publish("docs://other", tags=["sales"])
    collection = collections.save({"slug": "people", "tags": ["hr"]}, user=SYSTEM)
    subscriber = Subscriber(dial(path="/mcp/people"), "docs://guide")
    publish("docs://other", "changed")
    assert subscriber.news() == []
    collections.save({"slug": "people", "tags": ["hr", "sales"]}, collection, user=SYSTEM)
    assert subscriber.news() == [LIST]


@pytest.fixture
def hooks(types):
    events = queue.Queue()

    @types("feed")
    class Feed(ResourceHandler):
        def read(self, ctx):
            return "news"

        def on_subscribe(self, ctx):
            if ctx.params["name"] == "private":
                raise NotFound
            events.put(("on", ctx))

        async def on_unsubscribe(self, ctx):
            events.put(("off", ctx))

    publish("feed://{name}", type="feed")
    return events


@ERAS
def test_hooks_may_refuse_and_run_when_a_client_vanishes(dial_each, hooks):
    client = dial_each()
    assert client.subscribe("feed://private", "feed://open") == ["feed://open"]
    step, ctx = hooks.get(timeout=20)
    assert (step, ctx.uri, ctx.user.username) == ("on", "feed://open", "reader")
    ctx.updated()
    assert client.notification("resources/updated")["uri"] == "feed://open"
    client.close()
    assert hooks.get(timeout=20) == ("off", ctx)


def test_hooks_follow_a_new_version_and_a_retirement(dial, hooks):
    client = dial()
    client.subscribe("feed://open")
    publish("feed://{name}", type="feed", title="Second")
    client.notification("resources/updated")
    retire("feed://{name}")
    client.notification("resources/updated")
    assert [hooks.get(timeout=20)[0] for _ in range(4)] == ["on", "off", "on", "off"]


@ERAS
def test_unsubscribing_ends_notifications(dial_each, hooks):
    client = dial_each()
    client.subscribe("feed://open")
    if client.stateless:
        client.cancel(client.listening)
    else:
        client.call("resources/unsubscribe", uri="feed://open")
    assert [hooks.get(timeout=20)[0] for _ in range(2)] == ["on", "off"]
    notify_updated("feed://open")
    assert Subscriber(client).news() == []


def test_notifications_name_their_listen_request(dial, transport):
    client = dial("new", transport)
    wanted = {"resourceSubscriptions": ["marker://1"], "toolsListChanged": True}
    id = client.start("subscriptions/listen", notifications=wanted)
    named = {"io.modelcontextprotocol/subscriptionId": id}
    agreed = {"resourceSubscriptions": ["marker://1"]}
    assert client.take()["params"] == {"_meta": named, "notifications": agreed}
    publish("marker://{n}", "changed")
    assert client.take()["params"] == {"_meta": named, "uri": "marker://1"}


@ERAS
def test_subscriptions_past_the_limit_are_refused(configure, dial_each):
    configure(MAX_SUBSCRIPTIONS=2)
    client = dial_each()
    uris = [f"marker://{number}" for number in range(3)]
    if client.stateless:
        method, params = "subscriptions/listen", {"notifications": {"resourceSubscriptions": uris}}
    else:
        assert client.subscribe(*uris[:2]) == uris[:2]
        method, params = "resources/subscribe", {"uri": uris[2]}
    with pytest.raises(RpcFailure, match="at most 2 subscriptions") as refused:
        client.call(method, **params)
    assert refused.value.code == -32602


@ERAS
def test_a_stream_closes_when_its_token_is_revoked(dial_each):
    client = dial_each()
    client.subscribe()
    tokens.revoke(Token.objects.all(), user=SYSTEM)
    assert client.closed.wait(20)


def test_a_listen_that_the_server_ends_gets_its_result_and_is_cancelled(server, dial, transport):
    client = dial("new", transport)
    client.subscribe()
    server.reset()
    assert client.finish(client.listening)["resultType"] == "complete"
    assert client.backlog == []
    if transport == "http":
        assert client.closed.wait(20)
    else:
        assert client.notification("cancelled")["requestId"] == client.listening


def test_a_change_that_a_signals_receiver_makes_reaches_clients(dial):
    def replace(**kwargs):
        retire("docs://old")

    publish("docs://old")
    client = dial()
    signals.entry_published.connect(replace)
    try:
        publish("docs://new")
    finally:
        signals.entry_published.disconnect(replace)
    assert list(client.resources()) == ["docs://new"]
