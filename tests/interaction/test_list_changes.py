"""``list_changed`` follows each change to a caller's list, and no other, while nobody lists."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group

from mcp_resources import Child, ResourceHandler
from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from tests.support import sources
from tests.support.catalogue import only, publish, token, user
from tests.support.servers import eventually
from tests.support.shop.models import Order, own_orders
from tests.support.upstreams import upstream_server

CHANGED = "resources/list_changed"


@pytest.fixture
def listen(dial):
    def listen(name="reader", **options):
        client = dial(token(name, **options))
        client.subscribe()
        return client

    return listen


def orders(configure, **rule):
    configure(MODELS={"shop.Order": {"fields": ["number", "status"], **rule}})
    publish("shop://{number}", type="model", config={"model": "shop.Order"})
    return Order.objects.create(number="A1")


def assert_silent(client):
    with pytest.raises(queue.Empty):
        client.notification(CHANGED, 0.4)


def test_a_wider_rule_is_announced_only_to_those_whom_it_lets_in(server, listen):
    publish("docs://pay", access=only("hr"))
    member, newcomer = listen("member", groups=["hr"]), listen("newcomer", groups=["board"])
    publish("docs://pay", access=only("hr", "board"))
    newcomer.notification(CHANGED)
    assert_silent(member)


def test_a_row_that_comes_goes_or_is_renamed_is_announced(server, configure, listen):
    configure(FILE_POLL_SECONDS=3600)
    order, client = orders(configure), listen()
    order.number = "A2"
    for change in (lambda: Order.objects.create(number="B1"), order.save, order.delete):
        change()
        client.notification(CHANGED)
    assert_silent(client)


def test_a_new_title_for_a_row_is_announced(server, configure, listen):
    configure(FILE_POLL_SECONDS=3600, MODELS={"shop.Order": {"fields": ["number", "status"]}})
    publish("shop://{number}", type="model", config={"model": "shop.Order", "title": "status"})
    order, client = Order.objects.create(number="A1"), listen()
    client.resources()
    order.status = "lost"
    order.save()
    client.notification(CHANGED)
    assert [each["title"] for each in client.call("resources/list")["resources"]] == ["lost"]


def test_a_row_whose_content_changes_or_that_is_hidden_is_not_announced(server, configure, listen):
    order = orders(configure)
    publish("shop://secret", access=only("staff"))
    client = listen()
    client.resources()
    order.status = "sent"
    order.save()
    assert_silent(client)
    Order.objects.create(number="secret")
    assert_silent(client)


def test_only_the_caller_who_sees_a_row_hears_of_it(server, configure, listen):
    order = orders(configure, rows=own_orders)
    north, south, west = listen("north"), listen("south"), listen("west")
    order.tenant = "south"
    order.save()
    north.notification(CHANGED)
    south.notification(CHANGED)
    assert_silent(west)


def test_rows_that_send_no_signal_are_found_by_a_poll(server, configure, listen):
    configure(FILE_POLL_SECONDS=0.05)
    orders(configure)
    client = listen()
    assert_silent(client)
    Order.objects.bulk_create([Order(number="B1")])
    client.notification(CHANGED)


def test_a_new_document_is_announced_to_those_who_see_its_source(server, listen, monkeypatch):
    sources.read_here(monkeypatch)
    sources.source("pay", {"a.md": "Hi"}, access=only("hr"))
    member, outsider = listen("member", groups=["hr"]), listen()
    sources.source("pay", {"b.md": "Hi"})
    member.notification(CHANGED)
    assert_silent(outsider)
    user().groups.add(Group.objects.get(name="hr"))
    outsider.notification(CHANGED)


def test_callers_who_list_at_once_each_get_their_own_sources(server, listen, monkeypatch):
    sources.read_here(monkeypatch)
    for team in ("hr", "it"):
        sources.source(team, {f"{team}.md": "Hi"}, access=only(team))
    teams = ["hr", "it"] * 3
    clients = [listen(f"user-{n}", groups=[team]) for n, team in enumerate(teams)]

    def names(client):
        return [each["name"] for each in client.call("resources/list")["resources"]]

    with ThreadPoolExecutor(len(clients)) as pool:
        assert list(pool.map(names, clients)) == [[f"{team}.md"] for team in teams]
    sources.source("hr", access=only("it"))
    clients[0].notification(CHANGED)
    assert list(map(names, clients[:2])) == [[], ["hr.md", "it.md"]]


def test_a_new_upstream_resource_is_found_by_a_poll(server, configure, listen):
    configure(FILE_POLL_SECONDS=0.05, PRIVATE_HOSTS=["127.0.0.1"])
    with upstream_server(True) as upstream:
        address = {"scheme": "http", "host": "127.0.0.1", "port": upstream.port, "path": "/mcp"}
        connections.save({"name": "up", **address}, user=SYSTEM)
        publish("up://{+uri}", type="mcp", config={"connection": "up"})
        client = listen()
        client.resources()
        upstream.contents["docs://new"] = "new"
        client.notification(CHANGED)
        assert "up://docs://new" in client.resources()


def test_a_poll_leaves_out_hidden_children_and_ends_with_its_listeners(
    types, configure, server, listen
):
    names, calls = ["a"], []

    @types("names")
    class Names(ResourceHandler):
        shared = True

        def read(self, ctx):
            return ""

        def list(self, ctx):
            calls.append(len(names))
            return [Child(ctx.expand(name=name), name) for name in names]

    configure(FILE_POLL_SECONDS=0.05)
    publish("n://{name}", type="names")
    publish("n://secret", access=only("staff"))
    client = listen()
    names.append("secret")
    eventually(lambda: 2 in calls)
    assert_silent(client)
    names.append("b")
    client.notification(CHANGED)
    client.close()
    time.sleep(0.2)
    calls.clear()
    time.sleep(0.7)
    assert calls == []
