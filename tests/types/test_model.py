"""The ``model`` type, and the setting that bounds it."""

import json

import pytest
from django.core.exceptions import ImproperlyConfigured, ValidationError

from mcp_resources.testing import HandlerContract
from mcp_resources.types.model.allowed_models import allowed_models
from tests.support.catalogue import publish, token
from tests.support.clients import RpcFailure
from tests.support.shop.models import Customer, Hours, Label, Order

FIELDS = ["id", "number", "status", "total", "paid", "customer", "customer__name", "labels__name"]


@pytest.fixture
def orders(server, configure):
    configure(MODELS={"shop.Order": FIELDS})
    customer = Customer.objects.create(name="Acme")
    first = Order.objects.create(number="A/1", total="9.50", customer=customer, margin=41)
    first.labels.set([Label.objects.create(name=name) for name in ("gift", "fragile")])
    return first, Order.objects.create(number="B2", tenant="south", status="sent", paid=True)


def serve(address, **config):
    return publish(address, type="model", config={"model": "shop.Order", **config})


def numbers(client, uri):
    return [row["number"] for row in json.loads(client.text(uri))["rows"]]


def test_a_row_shows_the_allowed_fields_and_no_others(orders, dial):
    serve("shop://orders/{n}", lookup="number")
    content = dial().read("shop://orders/A%2F1")
    assert content["mimeType"] == "application/json"
    assert json.loads(content["text"]) == {
        "id": orders[0].pk,
        "number": "A/1",
        "status": "open",
        "total": "9.50",
        "paid": False,
        "customer": orders[0].customer_id,
        "customer__name": "Acme",
        "labels__name": ["fragile", "gift"],
    }


def test_the_columns_of_one_relation_line_up_and_keep_their_nulls(server, dial, configure):
    configure(MODELS={"shop.Customer": ["name", "hours__day", "hours__opens"]})
    acme, _closed = (Customer.objects.create(name=name) for name in ("Acme", "Closed"))
    for day, opens in {"Tue": "08:00", "Sun": None, "Mon": "10:00"}.items():
        Hours.objects.create(customer=acme, day=day, opens=opens)
    serve("shop://hours", model="shop.Customer")
    serve("shop://times", model="shop.Customer", fields=["hours__opens"])
    client = dial()
    assert [list(row.values()) for row in json.loads(client.text("shop://hours"))["rows"]] == [
        ["Acme", ["Mon", "Sun", "Tue"], ["10:00:00", None, "08:00:00"]],
        ["Closed", [], []],
    ]
    times = json.loads(client.text("shop://times"))["rows"][0]
    assert times == {"hours__opens": ["08:00:00", "10:00:00", None]}


def test_a_relation_of_a_relation_has_a_list_for_each_row_between(orders, dial, configure):
    configure(MODELS={"shop.Customer": ["order__labels__name", "order__number"]})
    Order.objects.create(number="0", customer=orders[0].customer)
    serve("shop://both", model="shop.Customer")
    serve("shop://labels", model="shop.Customer", fields=["order__labels__name"])
    client = dial()
    assert json.loads(client.text("shop://both"))["rows"] == [
        {"order__labels__name": [[], ["fragile", "gift"]], "order__number": ["0", "A/1"]}
    ]
    alone = json.loads(client.text("shop://labels"))["rows"]
    assert alone == [{"order__labels__name": ["fragile", "gift"]}]


def test_rows_are_listed_and_completed_by_their_lookup_alone(orders, dial):
    serve("shop://orders/{number}")
    client = dial()
    listed = client.resources()
    assert list(listed) == ["shop://orders/A%2F1", "shop://orders/B2"]
    assert "margin" not in json.dumps(listed)
    assert client.complete("shop://orders/{number}", "number", "a") == ["A/1"]
    assert client.complete("shop://orders/{number}", "number", "%") == []
    assert not client.finds("shop://orders/C3")


def test_an_address_that_names_no_single_row_gives_a_table(orders, dial, configure):
    serve("shop://all", fields=["number"])
    serve("shop://labelled", filter={"labels__name__in": ["gift", "fragile"]})
    serve("shop://orders{?status,paid}")
    client = dial()
    assert json.loads(client.text("shop://all"))["rows"] == [{"number": "A/1"}, {"number": "B2"}]
    assert numbers(client, "shop://labelled") == ["A/1"]
    assert numbers(client, "shop://orders") == ["A/1", "B2"]
    assert numbers(client, "shop://orders?paid=true") == ["B2"]
    assert numbers(client, "shop://orders?paid=true&status=open") == []
    assert client.complete("shop://orders{?status,paid}", "status", paid="false") == ["open"]
    configure(MAX_ROWS=1)
    assert json.loads(client.text("shop://all")) == {"rows": [{"number": "A/1"}], "truncated": True}


def test_text_with_commas_is_a_list_for_the_lookups_that_take_one(orders, dial):
    serve("shop://some", filter={"status__in": "sent, lost", "total__range": "0,5"})
    assert numbers(dial(), "shop://some") == ["B2"]


def test_a_foreign_key_is_completed(orders, dial):
    address, key = "shop://orders{?customer,status}", str(orders[0].customer_id)
    serve(address)
    client = dial()
    assert client.complete(address, "customer", key[0]) == [key]
    assert client.complete(address, "customer", "x") == []
    assert client.complete(address, "customer", status="\x00") == []


def test_a_filter_that_the_database_refuses_is_a_field_error(orders):
    with pytest.raises(ValidationError, match="refuses this filter"):
        serve("shop://some", filter={"number__regex": "("})


def test_a_row_has_one_spelling_and_a_bad_value_is_named(orders, dial):
    serve("shop://orders/{pk}")
    client, pk = dial(), orders[0].pk
    assert client.finds(f"shop://orders/{pk}")
    for other in (f"0{pk}", f"+{pk}", f"%20{pk}", "9" * 30):
        assert not client.finds(f"shop://orders/{other}")
    with pytest.raises(RpcFailure, match="not a valid value for pk") as failure:
        client.read("shop://orders/seven")
    assert failure.value.code == -32602


@pytest.mark.parametrize(
    ("config", "field"),
    [
        ({"model": "auth.User"}, "model"),
        ({"fields": ["margin"]}, "fields"),
        ({"fields": ["customer__email"]}, "fields"),
        ({"fields": ["number__lower"]}, "fields"),
        ({"lookup": "margin"}, "lookup"),
        ({"lookup": "number__regex"}, "lookup"),
        ({"lookup": "total"}, "lookup"),
        ({"filter": {"margin__gt": 1}}, "filter"),
        ({"filter": {"customer__email__startswith": "p"}}, "filter"),
        ({"filter": {"customer_id__order__margin": 1}}, "filter"),
        ({"filter": {"_connector": "OR"}}, "filter"),
        ({"filter": {"total__about": 1}}, "filter"),
        ({"filter": {"total": "much"}}, "filter"),
    ],
)
def test_an_entry_stays_within_the_allowed_fields(db, configure, config, field):
    configure(MODELS={"shop.Order": FIELDS})
    with pytest.raises(ValidationError) as refusal:
        serve("shop://orders/{number}", **config)
    assert list(refusal.value.message_dict) == [f"config.{field}"]


def test_a_field_that_settings_withdraw_is_served_no_more(orders, dial, configure):
    serve("shop://totals", fields=["total"])
    serve("shop://all")
    configure(MODELS={"shop.Order": ["number"]})
    with pytest.raises(RpcFailure, match="no longer allow"):
        dial().read("shop://totals")
    assert json.loads(dial().text("shop://all"))["rows"][0] == {"number": "A/1"}


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        ({"auth.User": ["username", "password"]}, "holds a password"),
        ({"auth.Group": ["user__password"]}, "holds a password"),
        ({"mcp_resources.Token": ["id"]}, "private"),
        ({"mcp_resources.Resource": ["config"]}, "private"),
        ({"sessions.Session": ["session_key"]}, "private"),
        ({"auth.User": ["logentry__object_repr"]}, "private"),
        ({"shop.Order": {"fields": ["id"], "row": "a.b"}}, "no key 'row'"),
        ({"shop.Order": {"fields": ["id"], "rows": None}}, "must be a function"),
        ({"shop.Order": "__all__"}, "List the fields"),
        ({"shop.Order": ["nmber"]}, "not a field"),
        ({"shop.Odrer": ["id"]}, "Odrer"),
    ],
)
def test_settings_cannot_allow_secrets_and_their_mistakes_are_named(configure, models, cause):
    configure(MODELS=models)
    with pytest.raises(ImproperlyConfigured, match=cause):
        allowed_models()


def test_each_tenant_reads_lists_and_completes_only_its_own_rows(orders, dial, configure):
    rule = {"fields": FIELDS, "rows": "tests.support.shop.models.own_orders"}
    configure(MODELS=json.loads(json.dumps({"shop.Order": rule})))
    cached = {"type": "model", "config": {"model": "shop.Order"}, "cache": {"serverTtlMs": 60_000}}
    publish("shop://orders/{number}", **cached)
    publish("shop://all", **cached)
    north, south = dial(token("north")), dial(token("south"))
    assert south.finds("shop://orders/B2")
    assert not north.finds("shop://orders/B2")
    assert (numbers(north, "shop://all"), numbers(south, "shop://all")) == (["A/1"], ["B2"])
    assert list(north.resources()) == ["shop://all", "shop://orders/A%2F1"]
    assert list(south.resources()) == ["shop://all", "shop://orders/B2"]
    assert south.complete("shop://orders/{number}", "number") == ["B2"]
    assert north.subscribe("shop://orders/B2") == []


@pytest.mark.django_db
class TestContract(HandlerContract):
    type = "model"
    address = "shop://orders/{n}"
    config = {"model": "shop.Order", "lookup": "number", "filter": {"status": "open"}}
    contents = {"shop://orders/A%3F1": {"number": "A?1", "status": "open"}}
    missing = ["shop://orders/B2", "shop://orders/C3"]
    listed = list(contents)
    completions = {("n", ""): ["A?1"]}
    bad_configs = [{}, {"model": "shop.Order"}, {"model": "shop.Label", "lookup": "name"}]

    @pytest.fixture(autouse=True)
    def _orders(self, db, configure):
        configure(MODELS={"shop.Order": ["number", "status"]})
        Order.objects.bulk_create([Order(number="A?1"), Order(number="B2", status="sent")])
