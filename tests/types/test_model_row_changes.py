"""Saving and deleting rows reaches the subscribers of ``model`` entries."""

import json
import subprocess
import sys

import pytest
from django.contrib.auth.models import Group
from django.db import transaction

from mcp_resources.db.changes import log
from mcp_resources.types.model import row_changes
from tests.support.catalogue import publish, token, user
from tests.support.servers import ROOT, site_environment
from tests.support.shop.models import Customer, Label, Order, RushOrder, own_orders

FIELDS = ["number", "status", "customer__name", "labels__name"]


@pytest.fixture
def order(server, configure):
    configure(MODELS={"shop.Order": FIELDS})
    for address in ("shop://orders/{number}", "shop://all", "shop://find{?status}"):
        publish(
            address, type="model", config={"model": "shop.Order"}, cache={"serverTtlMs": 60_000}
        )
    return Order.objects.create(number="A1", customer=Customer.objects.create(name="Acme"))


def logged(change):
    """What a change adds to the log."""
    before = log.head()
    change()
    return {kind: keys for kind, keys in log.between(before, log.head()).items() if keys}


def heard(client):
    return client.notification("resources/updated")["uri"]


def test_a_saved_row_notifies_and_is_read_afresh(order, dial):
    client = dial()
    client.subscribe("shop://orders/A1")
    assert "open" in client.text("shop://orders/A1")
    order.status = "sent"
    order.save()
    assert heard(client) == "shop://orders/A1"
    assert "sent" in client.text("shop://orders/A1")
    order.delete()
    assert heard(client) == "shop://orders/A1"
    assert not client.finds("shop://orders/A1")


def test_a_row_changes_its_old_and_new_uris_and_its_tables(order):
    order.number, order.status = "A 2", "sent"
    assert logged(order.save)["uri"] == {
        *("shop://orders/A1", "shop://orders/A%202", "shop://all", "shop://find"),
        *("shop://find?status=open", "shop://find?status=sent"),
    }


def test_a_query_is_notified_in_whatever_order_it_was_written(order):
    publish("shop://by{?status,customer__name}", type="model", config={"model": "shop.Order"})
    changed = logged(order.save)["uri"]
    assert "shop://by?status=open&customer__name=Acme" in changed
    assert "shop://by?customer__name=Acme&status=open" in changed


def test_a_row_changes_with_the_rows_that_it_shows(order):
    label = Label.objects.create(name="gift")
    for change in (
        RushOrder.objects.get().save,
        order.customer.save,
        lambda: order.labels.add(label),
        label.save,
        label.order_set.clear,
        order.customer.delete,
    ):
        assert "shop://orders/A1" in logged(change)["uri"]
    assert logged(label.save) == {}


def test_a_transaction_is_logged_once_and_only_when_it_commits(order):
    start = log.head().generation
    with transaction.atomic():
        order.save()
        transaction.set_rollback(True)
    with transaction.atomic():
        for number in ("B1", "B2"):
            Order.objects.create(number=number)
        assert log.head().generation == start
    assert log.head().generation == start + 1
    assert "shop://orders/A1" not in logged(Order.objects.get(number="B1").save)["uri"]


def test_a_large_transaction_outdates_the_whole_type(order, monkeypatch):
    monkeypatch.setattr(row_changes, "MAX_NAMED_ROWS", 2)
    Order.objects.bulk_create(Order(number=str(number)) for number in range(5))
    assert logged(Order.objects.all().delete) == {"back end": {"model"}}


def test_a_change_after_many_rows_that_no_entry_shows_is_not_lost(order, configure, monkeypatch):
    configure(MODELS={"shop.Order": FIELDS, "auth.Group": ["name"]})
    monkeypatch.setattr(row_changes, "MAX_NAMED_ROWS", 1)

    @transaction.atomic
    def change():
        for name in "abc":
            Group.objects.create(name=name)
        order.save()

    assert logged(change)["back end"] == {"model"}


def test_a_tenant_does_not_hear_of_anothers_large_transaction(order, dial, configure, monkeypatch):
    configure(MODELS={"shop.Order": {"fields": FIELDS, "rows": own_orders}})
    monkeypatch.setattr(row_changes, "MAX_NAMED_ROWS", 0)
    other = Order.objects.create(number="S1", tenant="south")
    north, south = dial(token("north")), dial(token("south"))
    north.subscribe("shop://orders/A1")
    south.subscribe("shop://orders/S1")
    other.status = "sent"
    other.save()
    assert heard(south) == "shop://orders/S1"
    north.text("shop://all")
    assert not [each for each in north.backlog if "updated" in each["method"]]


def test_a_login_and_a_model_with_no_entry_log_nothing(server, configure, client):
    configure(MODELS={"auth.User": ["username", "last_login"], "shop.Order": FIELDS})
    publish("site://users/{username}", type="model", config={"model": "auth.User"})
    user("reader")
    assert logged(lambda: client.login(username="reader", password="reader")) == {}
    assert logged(lambda: Order.objects.create(number="A1")) == {}


def test_a_tenant_hears_of_no_other_tenants_rows(order, dial, configure):
    configure(MODELS={"shop.Order": {"fields": FIELDS, "rows": own_orders}})
    other = Order.objects.create(number="S1", tenant="south")
    north, south = dial(token("north")), dial(token("south"))
    north.subscribe("shop://orders/A1", "shop://all")
    south.subscribe("shop://orders/S1", "shop://all")

    order.tenant = "west"
    order.save()
    assert {heard(north), heard(north)} == {"shop://orders/A1", "shop://all"}
    order.status = other.status = "sent"
    order.save()
    other.save()
    assert {heard(south), heard(south)} == {"shop://orders/S1", "shop://all"}

    for client in (north, south):
        client.text("shop://all")
        assert not [each for each in client.backlog if "updated" in each["method"]]


def test_a_process_that_serves_no_mcp_notifies_and_starts_light(server, configure, dial):
    models = {"auth.Group": ["id", "name"]}
    configure(MODELS=models)
    uri = f"site://groups/{Group.objects.create(name='old').pk}"
    publish("site://groups/{pk}", type="model", config={"model": "auth.Group"})
    client = dial()
    client.subscribe(uri)
    script = (
        "import sys, django; django.setup(); assert 'mcp' not in sys.modules\n"
        "from django.contrib.auth.models import Group; Group.objects.get().save()"
    )
    environment = site_environment(MCP_MODELS=json.dumps(models))
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, check=True)
    assert heard(client) == uri
