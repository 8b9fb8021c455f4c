"""Score passages by meaning, and add that to their scores by words."""

import numpy as np

from mcp_resources.search.engine.embeddings import Question
from mcp_resources.search.engine.scoring import Scores, best, best_slots, greatest
from mcp_resources.search.engine.segments import Array, Corpus

# What meaning counts for beside words, if the model knows the query's language.
WEIGHT = 1.4
# The best items by words, and as many by meaning, set the scale on which the two are added. Over
# all of a large catalogue, nearly every score by words is zero and their spread is tiny.
SCALE_ITEMS = 500
# How many of the best items draw the query's vector towards their own.
FEEDBACK_ITEMS = 10
# The vectors that are turned into floats at once. They stay in the processor's cache.
_CHUNK = 256


def fuse(corpus: Corpus, words: Scores, question: Question) -> tuple[Scores, Array]:
    """The sum of the z-scores of words and meaning, and which items match by meaning.

    Adding ranks instead would trust a model that is only guessing.
    """
    meaning = _similarities(corpus, question.vector, corpus.allowed)
    related = meaning.items > question.floor
    embedded = np.flatnonzero(~np.isnan(meaning.items))
    if not len(embedded):
        return words, related
    sample = np.union1d(
        *(embedded[best(each.items[embedded], SCALE_ITEMS)] for each in (words, meaning))
    )
    weight, words = WEIGHT * question.familiarity, _standard(words, sample)
    # What waits for its embedding is taken to be as good by meaning as it is by words.
    meaning = _filled(_standard(meaning, sample), words)

    # The best items say more of the subject than a query does, so the sample is compared again.
    totals = words.items[sample] + weight * meaning.items[sample]
    leaders = best(totals, FEEDBACK_ITEMS)
    shares = np.exp((totals[leaders] - totals.max()) / 2)
    slots = best_slots(corpus, meaning, sample[leaders])
    centre = shares @ np.array([_vector(corpus, slot, question) for slot in slots]) / shares.sum()
    sampled = np.zeros(len(words.items), bool)
    sampled[sample] = True
    again = _similarities(corpus, question.vector + centre, sampled[corpus.items])
    items = _filled(_standard(again, sample), meaning).items
    return Scores(words.passages + weight * meaning.passages, words.items + weight * items), related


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
    values = scores.items[sample]
    return Scores(*((each - values.mean()) / (values.std() or 1) for each in scores))


def _filled(scores: Scores, others: Scores) -> Scores:
    pairs = zip(scores, others, strict=True)
    return Scores(*(np.where(np.isnan(first), second, first) for first, second in pairs))
