"""Seeded property tests: a query, the index and a snippet agree on a text's terms."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from mcp_resources.core import front_matter
from mcp_resources.search.engine import analysis, excerpts, passages, terms
from tests.support.properties import joined, seeded

ANALYZER = analysis.Analyzer(("de", "en"))
texts = st.text() | joined(
    *"aZ9 _-+#'’.\n\0éÉßİıøŒﬁ²½Σς東京カｶﾞ한กिक\u0301\u00ad\u200d\u00a0😀", "the", "Running"
)


@seeded
@given(texts)
def test_a_text_has_every_term_that_it_would_ask_for(text):
    asked, held = terms.parse(text, ANALYZER).term_of, set(ANALYZER.codes(text))
    assert asked.keys() <= held
    assert bool(asked) == bool(held)


@seeded
@given(texts, st.sampled_from(["NFC", "NFD"]))
def test_letter_case_and_unicode_form_change_no_term(text, form):
    for other in (text.upper(), text.lower(), unicodedata.normalize(form, text)):
        assert list(ANALYZER.codes(other)) == list(ANALYZER.codes(text))


@seeded
@given(texts, st.integers(0, 400))
def test_a_snippet_is_short_and_holds_the_word(filler, length):
    passage = passages.Passage(0, "", f"{(filler * length)[:length]} needle {filler}")
    snippet = excerpts.of_passage(terms.parse("needle", ANALYZER), passage, "", 0).snippet
    assert "needle" in snippet
    assert len(snippet) <= excerpts.SNIPPET_CHARACTERS + 2


@seeded
@given(joined("# ", "## a", "\n", "\n\n", "---\n", "a: b\n", "```", "===", "x" * 1500, " "))
def test_passages_make_up_all_but_the_front_matter(text):
    found = passages.of_text(text)
    assert front_matter.block(text) + "".join(each.text for each in found) == text
    assert all(text.startswith(each.text, each.offset) for each in found)
    assert max(len(each.text) for each in found) < 4000
