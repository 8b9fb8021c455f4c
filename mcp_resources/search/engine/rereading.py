"""Score the best matches by their texts, for what the index does not hold of them."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from mcp_resources.search.engine.segments import Array, Corpus
from mcp_resources.search.engine.terms import Query

# What two terms add if they are as close in the text as in the query, and how close that is.
NEARNESS, NEAR = 0.3, 3
# A query with more words than this is prose, whose neighbours are less often a phrase.
PHRASE_WORDS = 6


def nearness(query: Query, worths: Sequence[float], codes: list[int]) -> float:
    """What a text gains by having terms close together that the query has side by side."""
    words = [n for n, term in enumerate(query.terms) if term.token.kind in ("word", "pair")]
    place_of = {code: place for place, n in enumerate(words) for code in query.terms[n].codes}
    last_seen: dict[int, int] = {}
    pairs = [0] * len(words)
    for position, place in enumerate(map(place_of.get, codes)):
        if place is not None:
            pairs[place] += position - last_seen.get(place - 1, -NEAR - 1) <= NEAR
            last_seen[place] = position
    worth = NEARNESS * PHRASE_WORDS / max(len(words), PHRASE_WORDS)
    return worth * sum(
        min(worths[first], worths[second]) * count / (count + 1)
        for (first, second), count in zip(pairwise(words), pairs[1:], strict=True)
    )


def likeness(corpus: Corpus, texts: Sequence[list[int]], chosen: int) -> Array:
    """The cosine of each text's codes and the chosen one's, by TF-IDF."""
    distinct, columns = np.unique(np.fromiter(chain(*texts), np.int64), return_inverse=True)
    counts = np.zeros((len(texts), len(distinct)), np.float32)
    np.add.at(counts, (np.repeat(np.arange(len(texts)), list(map(len, texts))), columns), 1)
    having = sum(segment.count(distinct) for segment in corpus.segments)
    vectors = np.log1p(counts) * np.log((len(corpus.alive) + 1) / (having + 0.5))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return np.asarray(np.vecdot(vectors, vectors[chosen]))
