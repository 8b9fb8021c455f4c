"""A ``model`` entry from before ``indexed`` existed."""

from django.core.management import call_command

from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Entry
from tests.support.catalogue import publish
from tests.support.shop.models import Order
from tests.support.tools import found, reindex


def test_it_stays_out_of_the_index_and_has_nothing_to_publish(transactional_db, configure):
    configure(MODELS={"shop.Order": ["number", "status"]})
    Order.objects.create(number="A1", status="walrus")
    fields = {"timeout": 2, "annotations": {"priority": 1}, "cache": {"ttlMs": 5}}
    publish("shop://{number}", type="model", config={"model": "shop.Order"}, **fields)
    call_command("migrate", "mcp_resources", "0011", verbosity=0)
    call_command("migrate", verbosity=0)
    entry = Entry.objects.get()
    assert (entry.indexed, entry.live.indexed) == (False, False)
    assert entry.digest == entry.live.digest == Definition.of(entry).columns["digest"]
    reindex()
    assert (found("walrus"), found("A1")) == ([], ["shop://A1"])
