"""Seeded property tests: a query, the index and the ranking agree on a text's terms."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from mcp_resources.search import analysis, index, ranking
from tests.support.properties import joined, seeded

texts = st.text() | joined(
    *"aZ9 _-'’.\n\0éÉßİıøŒﬁ²½Σς東京カｶﾞ한กिक\u0301\u00ad\u200d\u00a0😀", "the", "Running"
)


@seeded
@given(texts)
def test_a_text_has_every_term_that_it_would_ask_for(text):
    asked, held = analysis.of_query(text), analysis.of_text(text)
    assert set(asked) <= set(held)
    assert bool(asked) == bool(held)


@seeded
@given(texts, st.sampled_from(["NFC", "NFD"]))
def test_letter_case_and_unicode_form_change_no_term(text, form):
    for other in (text.upper(), text.lower(), unicodedata.normalize(form, text)):
        assert analysis.of_text(other) == analysis.of_text(text)


@seeded
@given(joined(*"aZ9 _-'.\n\0\x1f", "the", "Running"))
def test_the_short_cut_for_ascii_gives_the_same_codes(text):
    assert index.name_code(text) == index.name_code(text + "\u00a0")


@seeded
@given(texts, st.integers(0, 400))
def test_a_snippet_is_short_and_holds_the_word(filler, length):
    text = f"{(filler * length)[:length]} needle {filler}"
    start, line = ranking.snippet(analysis.of_query("needle"), [text])
    assert "needle" in line
    assert "needle" in text[start : start + ranking.SNIPPET_CHARACTERS]
    assert len(line) <= ranking.SNIPPET_CHARACTERS + 2
