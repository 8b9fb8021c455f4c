"""Score passages by meaning, and add that to their scores by words."""

from collections.abc import Sequence

import numpy as np

from mcp_resources.search.engine.embeddings import Question
from mcp_resources.search.engine.scoring import Scores, best, greatest
from mcp_resources.search.engine.segments import Array, Corpus

# What meaning counts for beside words, if the model knows the query's language.
WEIGHT = 1.4
# The best items by words, and as many by meaning, set the scale on which the two are added. Over
# all of a large catalogue, nearly every score by words is zero and their spread is tiny.
SCALE_ITEMS = 500
# The vectors that are turned into floats at once. They stay in the processor's cache.
_CHUNK = 256


class Meaning:
    """How close each allowed passage is to a question."""

    def __init__(self, corpus: Corpus, words: Scores, question: Question) -> None:
        self._corpus, self._question = corpus, question
        found = _similarities(corpus, question.vector, corpus.allowed)
        self.related = found.items > question.floor
        """Which items match by meaning."""
        embedded = np.flatnonzero(~np.isnan(found.items))
        self._sample = np.union1d(
            *(embedded[best(each.items[embedded], SCALE_ITEMS)] for each in (words, found))
        )
        self._scores = _standard(found, self._sample)

    def added_to(self, words: Scores) -> Scores:
        """The sum of the z-scores. Adding ranks instead would trust a model that is guessing."""
        words, weight = _standard(words, self._sample), WEIGHT * self._question.familiarity
        # What waits for its embedding is taken to be as good by meaning as it is by words.
        pairs = zip(words, _filled(self._scores, words), strict=True)
        return Scores(*(first + weight * second for first, second in pairs))

    def follow(self, slots: Sequence[int], totals: Array) -> None:
        """Draw the question towards these passages, by their scores, and compare again."""
        shares = np.exp((totals - totals.max()) / 2)
        vectors = np.array([_vector(self._corpus, slot, self._question) for slot in slots])
        drawn = self._question.vector + shares @ vectors / shares.sum()
        sampled = np.zeros(len(self.related), bool)
        sampled[self._sample] = True
        again = _similarities(self._corpus, drawn, sampled[self._corpus.items])
        items = _filled(_standard(again, self._sample), self._scores).items
        # Which of an item's passages is best is still for the question itself to say.
        self._scores = self._scores._replace(items=items)


def _similarities(corpus: Corpus, vector: Array, chosen: Array) -> Scores:
    """Each chosen slot's greatest product with a vector. It is NaN if it has no embedding."""
    passages, vector = np.full(len(chosen), np.nan, np.float32), vector.astype(np.float32)
    for segment, base in zip(corpus.segments, corpus.bases, strict=False):
        vectors = segment.vectors.reshape(-1, len(vector))
        slots = np.repeat(np.arange(len(segment)), segment.vector_bytes // len(vector)) + base
        if len(rows := np.flatnonzero(chosen[slots])):
            chunks = (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))
            products = [np.vecdot(vectors[chunk].astype(np.float32), vector) for chunk in chunks]
            starts = np.flatnonzero(np.diff(slots[rows], prepend=-1))
            passages[slots[rows[starts]]] = greatest(np.concatenate(products), starts)
    return Scores(passages, greatest(passages, corpus.first_slots[:-1]))


def _vector(corpus: Corpus, slot: int, question: Question) -> Array:
    """The direction of a passage's vectors, as long as the question's. Zero if it has none."""
    segment, place = corpus.locate(slot)
    start = segment.vector_bytes[:place].sum()
    stored = segment.vectors[start : start + segment.vector_bytes[place]]
    total: Array = stored.reshape(-1, len(question.vector)).sum(axis=0, dtype=np.float32)
    return total * float(np.linalg.norm(question.vector) / (np.linalg.norm(total) or 1))


def _standard(scores: Scores, sample: Array) -> Scores:
    if not len(values := scores.items[sample]):
        return scores
    return Scores(*((each - values.mean()) / (values.std() or 1) for each in scores))


def _filled(scores: Scores, others: Scores) -> Scores:
    pairs = zip(scores, others, strict=True)
    return Scores(*(np.where(np.isnan(first), second, first) for first, second in pairs))
