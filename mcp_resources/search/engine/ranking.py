"""Put the items that match a query in order."""

from collections.abc import Iterator

import numpy as np

from mcp_resources.search.engine import fusion, matches, scoring
from mcp_resources.search.engine.embeddings import Model
from mcp_resources.search.engine.matches import Match
from mcp_resources.search.engine.segments import Array, Corpus
from mcp_resources.search.engine.terms import Query

# How many of the best matches by words are read, to see how close together their terms are.
REREAD = 30
LARGEST_BATCH = 400


def rank(
    corpus: Corpus, query: Query, model: Model | None, first_batch: int
) -> Iterator[list[Match]]:
    """Every allowed item that matches, best first, in batches that grow. Each makes a query."""
    allowed = corpus.allowed[corpus.first_slots[:-1]]
    scores, worths = scoring.by_words(corpus, query.terms)
    matching = allowed & (scores.items > 0)

    candidates = np.flatnonzero(matching)
    # Among equals the older item wins, so that every process gives the same order.
    ages = corpus.item_ids * 1e-13
    leaders = candidates[scoring.best((scores.items - ages)[candidates], REREAD)]
    read = matches.load(corpus, scoring.best_slots(corpus, scores, leaders))
    for slot, (item, passage) in read.items():
        gain = scoring.nearness(query, worths, f"{item.title} {passage.text}")
        scores.passages[slot] += gain
        scores.items[corpus.items[slot]] += gain

    if query.terms and model and (question := model.of_query(query.text)):
        scores, related = fusion.fuse(corpus, scores, question)
        matching |= related

    exactness = _exactness(corpus, query)
    candidates = np.flatnonzero(matching | (allowed & (exactness > 0)))
    totals = scores.items - ages + exactness * (np.ptp(scores.items) + 1)
    order = candidates[np.argsort(-totals[candidates])]
    size, seen = first_batch, set()
    while len(order):
        slots, order = scoring.best_slots(corpus, scores, order[:size]), order[size:]
        read = read | matches.load(corpus, set(slots) - read.keys())
        batch = []
        for item, passage in filter(None, (read.pop(slot, None) for slot in slots)):
            # An item that spans two segments is scored in each.
            if (item.source, item.key) not in seen:
                seen.add((item.source, item.key))
                batch.append(Match(query, item, passage))
        yield batch
        size = min(size * 2, LARGEST_BATCH)


def _exactness(corpus: Corpus, query: Query) -> Array:
    """For each item: 2 if the query is its title or name, 1 if it has the same words, or else 0."""
    exactness = np.zeros(len(corpus.first_slots) - 1)
    if query.text.strip():
        written, words = query.analyzer.name_codes(query.text)
        found = corpus.postings([written, words])
        for level, code in enumerate([words, written], 1):
            if code in found:
                exactness[corpus.items[found[code].slots]] = level
    return exactness
