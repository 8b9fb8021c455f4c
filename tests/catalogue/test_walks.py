"""Walks by cursor, while the catalogue and its back ends change."""

import random
from collections import Counter

import pytest

from mcp_resources import Child, ResourceHandler
from mcp_resources.actions import documents
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.catalogue import children
from mcp_resources.models import Entry
from tests.support import sources
from tests.support.catalogue import only, publish, retire
from tests.support.shop.models import Order

NAMES = [f"{letter}{digit}" for letter in "aBé" for digit in range(3)]


class World:
    """Makes random changes, and knows which URIs the reader should see."""

    def __init__(self, seed, register):
        self.random = random.Random(seed)
        held, keyed = self.held, self.keyed = set(NAMES[::2]), set(NAMES[1::2])
        self.fixed = {}
        """Whether the reader sees each fixed entry."""

        @register("held")
        class Held(ResourceHandler):
            def read(self, ctx):
                return ""

            def list(self, ctx):
                return [Child(ctx.expand(number=name), name) for name in list(held)]

        @register("keyed")
        class Keyed(ResourceHandler):
            def read(self, ctx):
                return ""

            async def list_after(self, ctx, key, limit):
                for name in sorted(each for each in list(keyed) if key is None or each > key)[
                    :limit
                ]:
                    yield name, Child(ctx.expand(number=name), name)

        self.source = sources.source("notes", {f"{name}.md": "Hi" for name in NAMES[:4]})
        Order.objects.bulk_create(Order(number=name) for name in NAMES[2:])
        for type in ("held", "keyed", "model"):
            self.publish_template(type)

    def publish_template(self, type):
        config = {"model": "shop.Order"} if type == "model" else {}
        publish(f"{type}://{{number}}", type=type, config=config, title=str(self.random.random()))

    def visible(self):
        rows = Order.objects.values_list("number", flat=True)
        under = {"held": self.held, "keyed": self.keyed, "model": rows}
        found = {uri(type, name) for type, names in under.items() for name in names}
        found |= {sources.document_uri(self.source.pk, d.name) for d in self.source.documents.all()}
        return {each for each in found | self.fixed.keys() if self.fixed.get(each, True)}

    def change(self):
        choice = self.random.choice
        name, type = choice(NAMES), choice(["held", "keyed", "model"])
        address = uri(choice([type, "fixed"]), name)
        match choice(["held", "keyed", "row", "document", "entry", "entry", "hide", "template"]):
            case "held":
                self.held ^= {name}
            case "keyed":
                self.keyed ^= {name}
            case "row":
                order, created = Order.objects.get_or_create(number=name)
                if not created:
                    choice([order.save, order.delete])()
            case "document" if found := self.source.documents.filter(name=f"{name}.md"):
                documents.remove(found, user=SYSTEM)
            case "document":
                sources.source("notes", {f"{name}.md": "Hi"})
            case "entry":
                publish(address, str(self.random.random()), access={"visibility": "authenticated"})
                self.fixed[address] = True
            case "hide":
                exists = Entry.objects.filter(address=address).exists()
                retire(address) if exists else publish(address, access=only("staff"))
                self.fixed[address] = False
            case "template":
                self.publish_template(type)


def uri(scheme, name):
    return f"{scheme}://{name.replace('é', '%C3%A9')}"


@pytest.mark.parametrize("seed", range(4))
def test_a_walk_gives_what_existed_throughout_it_once(seed, dial, types, configure, monkeypatch):
    sources.read_here(monkeypatch)
    # With no stale listing, each page can be compared with the world as it is.
    monkeypatch.setattr(children, "FRESH_SECONDS", 0)
    monkeypatch.setattr(children, "MAX_DUTY_CYCLE", float("inf"))
    monkeypatch.setattr(children, "REFRESH_WAIT_SECONDS", 20)
    configure(MODELS={"shop.Order": ["number"]}, PAGE_SIZE=seed + 2)
    world, client = World(seed, types), dial()
    for _ in range(4):
        throughout, given, cursor = world.visible(), Counter(), {}
        while cursor is not None:
            page, now = client.call("resources/list", **cursor), world.visible()
            uris = [each["uri"] for each in page["resources"]]
            assert set(uris) <= now
            assert "catalogue" not in page.get("_meta", {})
            throughout &= now
            given.update(uris)
            cursor = {"cursor": page["nextCursor"]} if "nextCursor" in page else None
            world.change()
        assert throughout
        assert {each: given[each] for each in throughout} == dict.fromkeys(throughout, 1)
