"""What is put is found, in every process, until it is replaced or removed."""

import random

from django.db import transaction

from mcp_resources.models import Change
from mcp_resources.search import engine
from mcp_resources.search.engine import segments
from tests.support.search_engine import found, put


def test_an_item_comes_back_as_it_was_put():
    texts = [
        "",
        "---\ntitle: A\n---\n# One\n\nText\n\n# Two\n\n" + "word " * 2000,
        "---\na: b\n---",
    ]
    items = [
        engine.Item(source="s", key=str(n), text=text, labels=["x"], stamp="1", data={"n": n})
        for n, text in enumerate(texts)
    ]
    page = "<h1>A</h1>&amp;lt;b&gt;"
    items.append(engine.Item(source="s", key="k" * 9000, text=page, markup=True, labels=[]))
    engine.put(items)
    assert engine.stored("s", [each.key for each in items]) == {each.key: each for each in items}
    assert engine.stamps("s") == {each.key: each.stamp for each in items}
    assert engine.counts() == {"s": 4}
    engine.remove("s", [])
    engine.remove("other")
    assert engine.counts() == {"s": 4}
    engine.remove("s")
    assert engine.counts() == {}


def test_text_that_no_database_can_store_is_still_found():
    put(odd={"title": "a\0b", "text": "walrus\0seal \ud800"})
    assert found("seal") == ["odd"]


def test_search_agrees_with_any_run_of_changes(monkeypatch):
    monkeypatch.setattr(segments, "PASSAGES", 8)
    rng, words, truth = random.Random(0), ["ant", "bee", "cow"], {}
    for step in range(40):
        keys = [f"k{n}" for n in rng.sample(range(20), rng.choice([1, 1, 6]))]
        if rng.random() < 0.3:
            engine.remove("test", keys)
            truth = {key: text for key, text in truth.items() if key not in keys}
        else:
            new = {key: f"# A\n{rng.choice(words)}\n" * rng.choice([1, 3]) for key in keys}
            put(**new)
            truth |= new
        if step % 13 == 0:
            Change.objects.all().delete()  # A process that is too far behind loads everything.
        word = rng.choice(words)
        expected = sorted(key for key, text in truth.items() if word in text)
        assert sorted(found(word, limit=50)) == expected


def test_a_put_that_is_rolled_back_is_not_found():
    put(kept="walrus")
    with transaction.atomic():
        put(undone="walrus")
        transaction.set_rollback(True)
    assert found("walrus") == ["kept"]


def test_an_item_needs_a_label_from_each_filter_unless_it_is_unstored():
    put(
        both={"text": "walrus", "labels": ["staff", "tag a"]},
        one={"text": "walrus", "labels": ["public"]},
    )
    listed = [engine.Unstored([engine.Item(key="listed", title="Walrus")]), engine.Unstored([])]
    assert found("walrus", filters=[["staff", "public"], ["tag a"]]) == ["both"]
    assert found("walrus", filters=[[]]) == found("staff") == []
    assert found("walrus", filters=[["public"]], unstored=listed) == ["listed", "one"]
