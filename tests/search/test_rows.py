"""The rows of models are indexed once, and each hit is read again as the caller."""

import json
import threading
from contextlib import nullcontext

import pytest
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.db import transaction

from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer.importing import import_document
from mcp_resources.models import IndexLease, SearchItem
from mcp_resources.search.contents import own_children, sweeps
from mcp_resources.search.queue import enqueue_waiting
from mcp_resources.types.model import row_changes
from mcp_resources.types.model.allowed_models import allowed_models
from tests.support.catalogue import only, publish
from tests.support.servers import eventually
from tests.support.shop.models import Customer, Order, own_orders
from tests.support.tools import caller, fetch_section, found, reindex, search

FIELDS = ["id", "number", "status", "customer__name"]
ADDRESS = "shop://orders/{number}"


@pytest.fixture(autouse=True)
def _orders(configure):
    configure(MODELS={"shop.Order": FIELDS})


def serve(address=ADDRESS, indexed=None, **config):
    publish(address, type="model", config={"model": "shop.Order", **config}, indexed=indexed)
    reindex()


def order(number, status, **fields):
    return Order.objects.create(number=number, status=status, **fields)


def test_a_row_is_found_by_its_allowed_fields_and_named_by_its_title():
    acme = Customer.objects.create(name="Acme Walrus Care", email="otter@example.com")
    order("A1", "lost at sea", customer=acme)
    serve(title="customer__name")
    (result,) = search("lost")
    assert (result["id"], result["title"]) == ("shop://orders/A1", "Acme Walrus Care")
    assert fetch_section(result)["title"] == "Acme Walrus Care"
    assert caller().resources()["shop://orders/A1"]["title"] == "Acme Walrus Care"
    assert found("otter") == []


def test_a_title_must_be_one_allowed_value():
    with pytest.raises(ValidationError, match="not an allowed field"):
        serve(title="tenant")


def test_a_row_with_a_name_needs_no_config_to_be_titled(configure):
    configure(MODELS={"shop.Customer": ["id", "name"]})
    Customer.objects.create(name="Acme")
    serve("shop://customers/{id}", model="shop.Customer")
    assert search("acme")[0]["title"] == "Acme"


def test_html_in_a_field_is_searched_as_its_text():
    order("a < b", '<p class="otter">Caf&eacute;\nwalrus</p>')
    serve()
    assert found("otter") == found("class") == []
    assert len(found("cafe")) == len(found("walrus")) == 1
    (result,) = search("walrus")
    assert "Café walrus" in result["text"]
    assert json.loads(fetch_section(result)["text"])["number"] == "a < b"


@pytest.mark.parametrize("indexed", [True, False])
def test_a_row_is_cited_by_its_own_page(configure, monkeypatch, indexed):
    monkeypatch.setattr(Order, "get_absolute_url", lambda row: f"/o/{row.number}/", raising=False)
    configure(MODELS={"shop.Order": {"fields": FIELDS, "url": True}})
    order("walrus", "open")
    serve(indexed=indexed)
    (result,) = search("walrus")
    assert result["url"] == fetch_section(result)["url"] == "http://testserver/o/walrus/"


def test_a_url_needs_a_method_that_gives_it(configure):
    configure(MODELS={"shop.Order": {"fields": FIELDS, "url": True}})
    with pytest.raises(ImproperlyConfigured, match="get_absolute_url"):
        allowed_models()


def test_each_caller_finds_their_own_rows_as_they_are_now(configure):
    configure(MODELS={"shop.Order": {"fields": FIELDS, "rows": own_orders}})
    Order.objects.bulk_create(Order(number=f"N{n}", status="walrus") for n in range(40))
    order("S1", "walrus and narwhal", tenant="south")
    order("S2", "walrus", tenant="south")
    serve()
    publish("shop://orders/S2", access=only("board"))
    north, south = caller("north"), caller("south")
    assert found("walrus", south) == ["shop://orders/S1"]
    assert found("narwhal", north) == found("narwhall", north) == []
    Order.objects.filter(number="S1").update(status="walrus and seal")
    assert found("narwhal", south) == []
    assert "walrus and seal" in search("walrus", south)[0]["text"]
    Order.objects.filter(number="S1").update(tenant="north")
    assert found("walrus", south) == []


@pytest.mark.parametrize("few", [2000, 1])
def test_a_callers_few_rows_are_found_behind_many_better_ones(configure, monkeypatch, few):
    monkeypatch.setattr(own_children, "FEW_CHILDREN", few)
    configure(MODELS={"shop.Order": {"fields": FIELDS, "rows": own_orders}})
    Order.objects.bulk_create(Order(number=f"N{n}", status="walrus walrus") for n in range(60))
    order("S1", "a walrus", tenant="south")
    order("S2", "a walrus, and some more words", tenant="south")
    serve()
    assert found("walrus", caller("south")) == ["shop://orders/S1", "shop://orders/S2"]
    assert found("walrus", caller("nobody")) == []


def test_a_caller_with_many_rows_is_not_checked_against_all_of_anothers(configure, monkeypatch):
    monkeypatch.setattr(own_children, "FEW_CHILDREN", 5)
    looks = []

    def rows(ctx):
        looks.append(ctx)
        return own_orders(ctx)

    configure(MODELS={"shop.Order": {"fields": FIELDS, "rows": rows}})
    Order.objects.bulk_create(Order(number=f"N{n}", status="walrus walrus") for n in range(1500))
    Order.objects.bulk_create(Order(number=f"S{n}", tenant="south") for n in range(100))
    order("Z", "a walrus, and some more words", tenant="south")
    serve()
    assert found("walrus", caller("south")) == ["shop://orders/Z"]
    assert len(looks) < 8


def test_a_caller_who_had_few_rows_finds_one_that_was_just_given_to_them(configure):
    configure(MODELS={"shop.Order": {"fields": FIELDS, "rows": own_orders}})
    Order.objects.bulk_create(Order(number=f"N{n}", status="walrus") for n in range(30))
    serve()
    south = caller("south")
    assert found("walrus", south) == []
    Order.objects.filter(number="N29").update(tenant="south")
    assert found("walrus", south) == ["shop://orders/N29"]


def test_a_search_says_when_the_callers_rows_were_not_listed_in_time(configure, monkeypatch):
    configure(MODELS={"shop.Order": {"fields": FIELDS, "rows": own_orders}})
    Order.objects.bulk_create(Order(number=f"N{n}", status="walrus") for n in range(30))
    serve()
    advance = own_children.OwnChildren.advance

    async def out_of_time(self, *counts):
        await advance(self, *counts)
        raise TimeoutError

    Order.objects.bulk_create(Order(number=f"S{n}", tenant="south") for n in range(100))
    monkeypatch.setattr(own_children, "FEW_CHILDREN", 1)
    monkeypatch.setattr(own_children.OwnChildren, "advance", out_of_time)
    result = caller("south").call_tool("search", query="n1 n2 n3 n4 n5 n6")["structuredContent"]
    assert ADDRESS in result["incomplete"]


def test_a_sweep_finds_the_changes_that_send_no_signal():
    order("A1", "open")
    serve(filter={"number__startswith": "A"})
    Order.objects.update(status="walrus")
    Order.objects.bulk_create([Order(number="B2", status="walrus")])
    reindex()
    assert found("walrus") == ["shop://orders/A1"]
    assert SearchItem.objects.filter(source__startswith="content").count() == 1


def test_a_table_of_rows_is_one_result_for_the_callers_whose_rows_match(configure):
    configure(MODELS={"shop.Order": {"fields": FIELDS, "rows": own_orders}})
    order("walrus", "open")
    order("otter", "open", tenant="south")
    serve("shop://status/{status}")
    assert found("walrus", caller("north")) == ["shop://status/open"]
    assert found("walrus", caller("south")) == []


def test_rows_are_not_indexed_inside_a_sites_own_context(configure):
    order("A1", "walrus")
    serve()
    configure(HANDLER_CONTEXT=lambda ctx: nullcontext())
    assert (found("walrus"), found("A1")) == ([], ["shop://orders/A1"])
    reindex()
    assert not SearchItem.objects.filter(source__startswith="content").exists()


@pytest.mark.parametrize(("format", "expected"), [(1, []), (2, ["shop://orders/A1"])])
def test_a_file_of_the_first_format_keeps_rows_out_of_the_index(format, expected):
    order("A1", "walrus")
    entry = {"uriTemplate": ADDRESS, "name": "n", "type": "model"}
    templates = [entry | {"config": {"model": "shop.Order"}}]
    import_document({"format": format, "resourceTemplates": templates}, publish=True, user=SYSTEM)
    reindex()
    assert found("walrus") == expected


def ids(client, query):
    result = client.call("tools/call", name="search", arguments={"query": query})
    return [each["id"] for each in result["structuredContent"]["results"]]


def test_a_server_follows_saves_and_deletions_while_a_sweep_is_stuck(dial, monkeypatch):
    serve()
    release, sweep = threading.Event(), sweeps._sweep
    monkeypatch.setattr(sweeps, "_sweep", lambda *args: release.wait(10) and sweep(*args))
    client = dial()
    try:
        other = publish("x://{id}", type="model", config={"model": "shop.Order"})
        eventually(IndexLease.objects.filter(source_id=other.pk).exists)
        row = order("A1", "walrus")
        eventually(lambda: "shop://orders/A1" in ids(client, "walrus"))
        row.delete()
        assert "shop://orders/A1" not in ids(client, "walrus")
        eventually(lambda: not SearchItem.objects.filter(key="shop://orders/A1").exists())
    finally:
        release.set()
    eventually(lambda: not IndexLease.objects.exists())


def test_a_transaction_too_large_to_name_its_rows_brings_a_sweep(monkeypatch):
    monkeypatch.setattr(row_changes, "MAX_NAMED_ROWS", 1)
    serve()
    with transaction.atomic():
        for number in "ABC":
            order(number, "walrus")
    enqueue_waiting()
    assert len(found("walrus")) == 3
