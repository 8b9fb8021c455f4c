"""A list is whole, or says that it is not."""

import threading
import time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from mcp_resources import Child, ReadError, ResourceHandler, notify_updated
from mcp_resources.protocol import cursors
from mcp_resources.testing import Client
from tests.support import sources
from tests.support.catalogue import only, publish, token, user
from tests.support.shop.models import Customer, Order, own_orders

ORDERS = "shop://orders/{number}"


@pytest.fixture
def back_end(types):
    """``n://{n}``, which lists ``names`` once ``opened`` is set."""

    @types("numbers")
    class Numbers(ResourceHandler):
        names = ["a", "b", "c"]
        opened = threading.Event()
        down = False

        def read(self, ctx):
            return ""

        def list(self, ctx):
            self.opened.wait(20)
            if self.down:
                raise ReadError("The back end at 10.0.0.7 is down.")
            return [Child(ctx.expand(n=name), f"zebra {name}") for name in self.names]

    Numbers.opened.set()
    publish("n://{n}", type="numbers")
    yield Numbers
    Numbers.opened.set()


def orders(configure, numbers, address=ORDERS, **rule):
    configure(MODELS={"shop.Order": {"fields": ["number", "status", "paid", "customer"], **rule}})
    Order.objects.bulk_create(Order(number=number) for number in numbers)
    publish(address, type="model", config={"model": "shop.Order"})


def walk(client, between=lambda page: None):
    found, cursor = [], {}
    for number in range(1, 100):
        page = client.request("resources/list", **cursor)
        assert incomplete(page) == []
        found += [each["uri"] for each in page["resources"]]
        if "nextCursor" not in page:
            return found
        cursor = {"cursor": page["nextCursor"]}
        between(number)
    raise AssertionError("The walk does not end.")


def incomplete(result):
    return result.get("_meta", {}).get("catalogue", {}).get("incomplete", [])


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("resources/list", {}),
        ("tools/call", {"name": "list_resources"}),
        ("tools/call", {"name": "search", "arguments": {"query": "zebra"}}),
    ],
)
def test_the_first_request_waits_for_a_slow_back_end(server, back_end, dial, method, params):
    client = dial()
    back_end.opened.clear()
    threading.Timer(0.4, back_end.opened.set).start()
    assert "n://c" in str(client.call(method, **params))


@pytest.mark.parametrize("revision", ["2026-07-28", "2024-11-05"])
def test_a_late_listing_is_named_and_then_announced(server, back_end, dial, configure, revision):
    configure(LIST_TIMEOUT=0.05)
    back_end.opened.clear()
    client = dial(revision=revision)
    client.subscribe()
    assert incomplete(client.call("resources/list")) == ["n://{n}"]
    back_end.opened.set()
    client.notification("resources/list_changed")
    page = client.call("resources/list")
    assert (len(page["resources"]), incomplete(page)) == (3, [])


def test_the_last_listing_is_served_while_a_new_one_is_made(server, back_end, dial):
    client = dial()
    before = client.resources()
    back_end.opened.clear()
    time.sleep(0.6)
    page = client.call("resources/list")
    assert ([each["uri"] for each in page["resources"]], incomplete(page)) == (list(before), [])


def test_a_listing_that_no_cache_has_room_for_is_still_served(db, back_end, configure):
    configure(CONTENT_CACHE_BYTES=100, PAGE_SIZE=2)
    assert walk(Client(user())) == ["n://a", "n://b", "n://c"]


def test_a_failing_template_is_named_only_to_those_who_see_it(db, back_end):
    back_end.down = True
    publish("n://{n}", type="numbers", access=only("staff"))
    member = Client(user("member", groups=["staff"]))
    result = member.call_tool("list_resources")
    assert incomplete(result) == incomplete(member.request("resources/list")) == ["n://{n}"]
    assert "n://{n} cannot be listed" in result["content"][-1]["text"]
    assert "10.0.0.7" not in str(result)
    assert "n://" not in str(Client(user()).request("resources/list"))


@pytest.mark.parametrize("hook", ["list", "list_after"])
def test_a_type_that_fails_to_load_leaves_the_rest_of_the_list(db, types, monkeypatch, hook):
    members = {"read": lambda *args: "", hook: lambda *args: []}
    types("broken")(broken := type("Broken", (ResourceHandler,), members))
    publish("broken://{n}", type="broken")
    publish("docs://guide")
    monkeypatch.setattr(broken, "load", lambda *args: 1 / 0)
    client = Client(user())
    assert (list(client.resources()), client.incomplete) == (["docs://guide"], ["broken://{n}"])


def test_a_listing_that_began_before_a_change_is_not_served_after_it(server, types, dial):
    names, began, opened = ["kept", "lost"], threading.Event(), threading.Event()

    @types("own")
    class Own(ResourceHandler):
        def read(self, ctx):
            return ""

        def list(self, ctx):
            found = [Child(ctx.expand(n=name), name) for name in names]
            began.set()
            opened.wait(20)
            return found

    publish("own://{n}", type="own")
    client = dial()
    client.start("resources/list")
    began.wait(20)
    names.remove("lost")
    notify_updated("own://lost")
    threading.Timer(0.2, opened.set).start()
    assert list(client.resources()) == ["own://kept"]


@pytest.mark.parametrize(("limit", "named"), [(2, ["n://{n}"]), (3, [])])
def test_a_template_is_named_only_if_max_children_cuts_it(db, back_end, configure, limit, named):
    configure(MAX_CHILDREN=limit)
    client = Client(user())
    assert (len(client.resources()), client.incomplete) == (limit, named)


def test_rows_are_listed_past_max_children_a_page_at_a_time(db, configure):
    configure(MAX_CHILDREN=3, PAGE_SIZE=4)
    orders(configure, ["", *"abcdefghij"])
    with CaptureQueriesContext(connection) as queries:
        assert walk(Client(user())) == [f"shop://orders/{each}" for each in "abcdefghij"]
    fetches = [each["sql"] for each in queries if "shop_order" in each["sql"]]
    assert [sql[-7:] for sql in fetches] == ["LIMIT 5"] * 3


def test_rows_are_paged_by_several_columns_of_any_kind(db, configure):
    configure(PAGE_SIZE=2)
    orders(configure, [], "shop://{customer}/{paid}/{status}")
    wanted = set()
    for customer in [Customer.objects.create(name=name) for name in "za"]:
        for n, (paid, status) in enumerate([(0, "b"), (0, "b"), (1, "a"), (0, "B c"), (1, "b")]):
            Order.objects.create(
                number=f"{customer}{n}", customer=customer, paid=paid, status=status
            )
            wanted.add(
                f"shop://{customer.pk}/{str(bool(paid)).lower()}/{status}".replace(" ", "%20")
            )
    Order.objects.create(number="no customer")
    assert sorted(walk(Client(user()))) == sorted(wanted)


def test_each_caller_walks_their_own_rows_and_no_cursor_names_a_hidden_one(db, configure):
    configure(PAGE_SIZE=1)
    orders(configure, ["a", "hidden", "other", "z"], rows=own_orders)
    Order.objects.filter(number="other").update(tenant="south")
    publish("shop://orders/hidden", access=only("staff"))
    north = Client(user("north"))
    assert walk(north) == ["shop://orders/a", "shop://orders/z"]
    assert "hidden" not in cursors.decode(
        "resources", north.request("resources/list")["nextCursor"]
    )
    assert walk(Client(user("south"))) == ["shop://orders/other"]


def test_a_key_that_does_not_fit_its_template_is_not_taken_for_the_end(db, configure):
    orders(configure, "ab")
    cursor = cursors.encode("resources", f"999999 4{ORDERS}\x00[1, 2]")
    assert incomplete(Client(user()).request("resources/list", cursor=cursor)) == [ORDERS]


@pytest.mark.parametrize("page", [1, 2, 3])
def test_an_entry_published_at_a_rows_uri_during_a_walk_comes_once(db, configure, page):
    configure(PAGE_SIZE=1)
    orders(configure, "abc")
    publish("a://first")

    def take_over(number):
        if number == page:
            publish("shop://orders/b", "one")
            publish("shop://orders/b", "two")

    assert walk(Client(user()), take_over) == ["a://first", *(f"shop://orders/{n}" for n in "abc")]


def test_a_template_that_loses_rows_to_another_during_a_walk_is_named(db, configure):
    configure(PAGE_SIZE=1)
    orders(configure, ["a", "xb", "z"])
    client = Client(user())
    cursor = client.request("resources/list")["nextCursor"]
    publish("shop://orders/x{rest}")
    assert incomplete(client.request("resources/list", cursor=cursor)) == [ORDERS]


def test_documents_are_walked_while_other_entries_are_published(db, configure, monkeypatch):
    sources.read_here(monkeypatch)
    configure(PAGE_SIZE=2)
    made = [sources.source(slug, dict.fromkeys(["c.md", "a.md", "b.md"], "Hi")) for slug in "xy"]
    found = walk(Client(user()), lambda number: publish(f"other://{number}"))
    assert found == [sources.document_uri(s.pk, f"{name}.md") for s in made for name in "abc"]


def test_the_tool_walks_templates_entries_and_rows_once(db, configure):
    configure(MAX_TOOL_CHARACTERS=1500)
    orders(configure, [f"{n:02}" for n in range(30)])
    publish("a://first")
    client, found, cursor = Client(user()), [], {}
    while cursor is not None:
        page = client.call_tool("list_resources", **cursor)["structuredContent"]
        found += [
            each.get("uri") or each["uriTemplate"] for each in page["templates"] + page["resources"]
        ]
        cursor = {"cursor": page["nextCursor"]} if "nextCursor" in page else None
    assert found == [ORDERS, "a://first", *(f"shop://orders/{n:02}" for n in range(30))]


def test_search_finds_each_callers_rows_by_name(server, configure, dial):
    orders(configure, ["zebra"], rows=own_orders)
    search = {"name": "search", "arguments": {"query": "zebra"}}
    assert "orders/zebra" in str(dial(token("north")).call("tools/call", **search))
    assert "orders/zebra" not in str(dial(token("south")).call("tools/call", **search))
