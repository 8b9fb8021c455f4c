"""Which items a query finds by its words, and in which order."""

import pytest

from mcp_resources.search import engine
from tests.support.search_engine import found, matches, put

FILLER = "Nothing of note happened on that day. "


def test_a_rare_term_outweighs_a_common_one_and_no_term_is_required():
    put(**{f"common{n}": "policy policy" for n in range(70)}, rare="sabbatical", other="lunch")
    hits = found("sabbatical policy", limit=100)
    assert hits[0] == "rare"
    assert len(hits) == 71


def test_a_weak_item_with_every_term_hides_no_other():
    put(weak=f"{FILLER * 90} travel card limit", strong="Your travel card", a="limit", b="limit")
    assert found("travel card limit")[0] == "strong"


def test_the_last_term_of_a_long_question_counts():
    put(one="tangerine")
    assert found(" ".join(f"w{n}" for n in range(300)) + " tangerine") == ["one"]


def test_terms_in_different_sections_add_up():
    put(half="# A\nvisa\n# B\nlunch", both="# A\nvisa\n# B\npassport", other="passport")
    assert found("visa passport")[0] == "both"


def test_a_title_as_written_comes_first_and_then_one_with_the_same_words():
    put(
        crowd={"title": "On leave policy changes", "text": "leave policy " * 20},
        same_words={"title": "Policies of leave", "text": "leave policy " * 20},
        written={"title": "Leave Policy", "text": FILLER * 50},
        signs={"title": "???"},
    )
    assert found("leave  policy") == ["written", "same_words", "crowd"]
    assert found("???") == ["signs"]


@pytest.mark.parametrize(
    "names",
    [
        ["C", "C++", "C#"],
        [".NET", "net"],
        ["get_user_id", "get_id_user", "user id get"],
        ["ERR-4012", "ERR-4021"],
        ["v2.14", "v14.2"],
        ["--force", "force"],
        ["ann@example.org", "example@ann.org"],
    ],
)
def test_names_with_symbols_are_told_apart(names):
    put(**{name: f"We use ({name}), mostly." for name in names})
    for name in names:
        if not name.replace(" ", "").isalpha() or name == "C":
            assert found(name)[0] == name


def test_a_name_is_found_inside_a_longer_one():
    put(apart="get user id", call="self.get_user_id()")
    assert found("get_user_id") == ["call", "apart"]


def test_a_stop_word_in_capitals_is_a_name():
    put(desk="the support desk", it="the IT support desk")
    assert found("IT support")[0] == "it"


def test_each_language_is_stemmed_and_by_default_the_sites_own(settings, configure):
    texts = {"de": "Die Häuser", "fr": "Les chevaux", "ru": "Новые книги", "es": "Informaciones"}
    settings.LANGUAGE_CODE = "de-at"
    put(**texts)
    assert (found("Haus"), found("cheval")) == (["de"], [])
    configure(SEARCH_LANGUAGES=[*texts, "zh"])
    put(**texts)
    asked = ["Haus", "cheval", "книгами", "informacion", "información"]
    assert [found(query) for query in asked] == [["de"], ["fr"], ["ru"], ["es"], ["es"]]


@pytest.mark.parametrize(
    "typed",
    ["reimbursment", "reimbursemnet", "reimbbursement", "raimbursement", "докуметн", "emal"],
)
def test_a_misspelt_word_finds_its_item_and_its_snippet(typed):
    put(right=f"{FILLER * 20} reimbursement документ email", other=FILLER)
    (match,) = matches(typed)
    assert "reimbursement" in match.excerpt.snippet


def test_a_word_that_is_there_or_a_number_is_not_corrected():
    put(contract="contract 20245", contrast="contrast")
    assert found("contract") == ["contract"]
    assert found("20246") == []


def test_a_hidden_word_neither_prevents_a_correction_nor_is_one():
    put(visible={"text": "contrast", "labels": ["all"]})
    before = found("contract")
    put(refused={"text": "contract merger", "labels": ["all"]}, filtered="contract merger")
    options = {"hidden": ["refused"], "filters": [["all"]]}
    assert found("contract", **options) == before == ["visible"]
    assert found("mergre", **options) == []


def test_the_best_match_draws_up_its_like_unless_it_is_hidden():
    put(plain="salary note lunch", alike="salary note bonus", best="salary salary bonus")
    put(**{f"other{n}": FILLER for n in range(5)})
    assert found("salary") == ["best", "alike", "plain"]
    assert found("salary", hidden=["best"]) == ["plain", "alike"]


def test_refused_matches_take_no_place():
    put(**{f"k{n}": "walrus walrus" for n in range(200)}, last=f"walrus {FILLER}")
    assert found("walrus", hidden=[f"k{n}" for n in range(200)], limit=1) == ["last"]


def test_a_match_is_found_again_in_what_the_caller_reads():
    put(row="# One\nA seal\n# Two\nA walrus")
    (match,) = matches("walrus")
    assert match.within(engine.Item(text="# Two\nA walrus"))[:3] == ("Two", 0, 14)
    assert match.within(engine.Item(text="# New\nWalruses")).snippet == "New Walruses"
    assert match.within(engine.Item(text="# One\nA seal\n# Two\n[masked]")) is None
