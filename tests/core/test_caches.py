"""Caches that share a budget."""

from mcp_resources.core.caches import Budget


def test_the_least_recently_used_item_of_any_cache_is_evicted():
    budget = Budget(3)
    texts, numbers = budget.cache(str), budget.cache(int)
    texts.put("a", "first")
    numbers.put("a", 1)
    texts.put("b", "second")
    assert budget.cache(str).get("a") == "first"
    texts.put("c", "third")
    assert numbers.get("a") is None
    assert [texts.get(key) for key in "abc"] == ["first", "second", "third"]


def test_a_group_is_dropped_from_every_cache_and_frees_its_size():
    budget = Budget(3)
    texts, numbers = budget.cache(str), budget.cache(int)
    texts.put("other", "stays")
    texts.put("a", "goes", 1, "group")
    numbers.put("a", 1, 1, "group")
    budget.drop_group("group")
    assert (texts.get("a"), numbers.get("a")) == (None, None)
    numbers.put("b", 2, 2)
    assert (texts.get("other"), numbers.get("b")) == ("stays", 2)


def test_a_value_over_the_budget_evicts_only_the_value_that_it_replaces():
    texts = Budget(3).cache(str)
    texts.put("a", "old")
    texts.put("b", "stays")
    texts.put("a", "huge", 4)
    assert (texts.get("a"), texts.get("b")) == (None, "stays")
