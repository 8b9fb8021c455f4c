import random

import pytest

from mcp_resources.models import SearchPassage
from mcp_resources.search import engine
from tests.support import catalogue, sources


@pytest.mark.parametrize("seed", range(10))
def test_passages_make_up_the_text_and_keep_to_the_limit(seed):
    rng = random.Random(seed)
    pieces = rng.sample(["word", " ", "\n", "\n\n", ". ", ",", "\u3002", "x" * 900], 3)
    text = "".join(rng.choices(pieces, k=5000))
    found = list(engine.split(text))
    assert "".join(passage for _, passage in found) == text
    assert all(text.startswith(passage, offset) for offset, passage in found)
    assert max(len(passage) for _, passage in found) <= 4000


@pytest.mark.parametrize(
    ("better", "worse"), [("\n\n", "\n"), ("\n", ". "), (". ", " "), (" ", ","), (",", "")]
)
def test_a_passage_ends_at_the_best_break(better, worse):
    first = "a" * 2500 + better
    assert next(engine.split(first + "b" * 500 + worse + "c" * 2000)) == (0, first)


def test_an_entry_and_a_document_with_the_same_text_have_the_same_passages():
    text = ("One sentence of a paragraph. " * 30 + "\n\n") * 12
    catalogue.publish("a://long", text)
    sources.source("kb", {"long.txt": text})
    rows = SearchPassage.objects.order_by("offset").values_list("offset", "text")
    of_entry = list(rows.filter(item__source="entry").exclude(text=""))
    assert len(of_entry) == 3
    assert of_entry == list(rows.filter(item__name="long.txt"))
