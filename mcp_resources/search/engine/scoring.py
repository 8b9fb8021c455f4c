"""Score every passage that has a query's words, with BM25F."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcp_resources.search.engine.postings import COUNT_BITS, MAX_COUNT
from mcp_resources.search.engine.segments import Array, Corpus, Postings
from mcp_resources.search.engine.terms import Term

# BM25's k1 and b.
SATURATION, LENGTH_BIAS = 1.5, 0.75
# How many mentions a term is worth in no field, the description, a heading and the title.
FIELDS = np.array([0, 1.5, 1.5, 2.5], np.float32)
# The share of an item's score that may come from terms in different passages.
SPREAD = 0.4


class Scores(NamedTuple):
    """A score for each slot and for each item."""

    passages: Array
    items: Array


def by_words(corpus: Corpus, terms: Sequence[Term]) -> tuple[Scores, list[float]]:
    """The scores, which are zero without a match, and what each term is worth by its rarity."""
    found = corpus.postings(code for term in terms for code in term.codes)
    firsts = corpus.first_slots[:-1]
    item_count = int(corpus.alive[firsts].sum())
    with_text = corpus.term_counts[corpus.alive & (corpus.term_counts > 0)]
    usual = with_text.mean() if len(with_text) else 1
    lengths = 1 - LENGTH_BIAS + LENGTH_BIAS * corpus.term_counts / usual
    passages, spread = np.zeros(len(lengths), np.float32), np.zeros(len(firsts), np.float32)
    worths = []
    for term in terms:
        slots, mentions = _mentions([found[code] for code in term.codes & found.keys()], lengths)
        items = corpus.items[slots]
        starts = np.flatnonzero(np.diff(items, prepend=-1))
        rarity = math.log(1 + (item_count - len(starts) + 0.5) / (len(starts) + 0.5))
        worths.append(term.weight * rarity)
        strengths = worths[-1] * mentions / (mentions + SATURATION)
        passages[slots] += strengths
        spread[items[starts]] += greatest(strengths, starts)
    best = greatest(passages, firsts)
    return Scores(passages, (1 - SPREAD) * best + SPREAD * spread), worths


def best(scores: Array, count: int) -> Array:
    """The places of the highest scores, in no order."""
    return (
        np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    )


def best_slots(corpus: Corpus, scores: Scores, items: Array) -> list[int]:
    """The slot of each item's best passage."""
    spans = zip(corpus.first_slots[items], corpus.first_slots[items + 1], strict=True)
    return [int(start + scores.passages[start:end].argmax()) for start, end in spans]


def _mentions(found: Sequence[Postings], lengths: Array) -> tuple[Array, Array]:
    """The slots that have any of a term's codes, and the most weighted mentions of one in each."""
    each = [
        (slots, (weights & MAX_COUNT) / lengths[slots] + FIELDS[weights >> COUNT_BITS])
        for slots, weights in found
    ]
    if len(each) == 1:
        return each[0]
    most = np.zeros(len(lengths), np.float32)
    for slots, mentions in each:
        most[slots] = np.maximum(most[slots], mentions)
    return np.flatnonzero(most), most[most > 0]


def greatest(values: Array, starts: Array) -> Array:
    """The greatest value of each run, given where the runs start."""
    return values if len(starts) == len(values) else np.fmax.reduceat(values, starts)
