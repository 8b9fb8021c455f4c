"""Put the items that match a query in order."""

from collections.abc import Iterator, Sequence

import numpy as np

from mcp_resources.search.engine import matches, rereading, scoring
from mcp_resources.search.engine.embeddings import Model
from mcp_resources.search.engine.fusion import Meaning
from mcp_resources.search.engine.matches import Match
from mcp_resources.search.engine.scoring import Scores
from mcp_resources.search.engine.segments import Array, Corpus
from mcp_resources.search.engine.terms import Query

# How many of the best matches by words have their texts read.
REREAD = 30
# How many of the best matches may be examples, and what being just like the first one adds to a
# score by words, as a share of the best score.
EXAMPLES, LIKENESS = 5, 1.5
LARGEST_BATCH = 400


class Ranking:
    """The scores of every allowed item for one query. Making it and each method may query."""

    def __init__(self, corpus: Corpus, query: Query, model: Model | None) -> None:
        self._corpus, self._query = corpus, query
        self._allowed = corpus.allowed[corpus.first_slots[:-1]]
        self._words, worths = scoring.by_words(corpus, query.terms)
        self._matching = self._allowed & (self._words.items > 0)
        self._read = matches.load(corpus, self._best(self._words, REREAD))
        self._codes = {
            int(corpus.items[slot]): list(query.analyzer.codes(f"{item.title} {passage.text}"))
            for slot, (item, passage) in self._read.items()
        }
        """The terms of the passages that were read, by item."""
        for slot, (item, codes) in zip(self._read, self._codes.items(), strict=True):
            gain = rereading.nearness(query, worths, codes)
            self._words.passages[slot] += gain
            self._words.items[item] += gain
        self._meaning: Meaning | None = None
        if query.terms and model and (question := model.of_query(query.text)):
            self._meaning = Meaning(corpus, self._words, question)
            self._matching |= self._meaning.related

    def examples(self) -> dict[int, Match]:
        """The best few matches so far, best first, by slot."""
        return self._matches(self._best(self._scores(), EXAMPLES), are_probes=True)

    def follow(self, slots: Sequence[int]) -> None:
        """Favour what is like these examples, which say more of the subject than the query does.

        This is pseudo-relevance feedback. The order then tells of their content, so they must be
        ones that the caller may see.
        """
        items = self._corpus.items[slots]
        if self._meaning:
            self._meaning.follow(slots, self._scores().items[items])
        if items[0] in self._codes:
            leaders = list(self._codes)
            first = leaders.index(items[0])
            likeness = rereading.likeness(self._corpus, list(self._codes.values()), first)
            # The example gains as much as any other, and so keeps its place and no more.
            likeness[first] = np.delete(likeness, first).max(initial=0)
            self._words.items[leaders] += LIKENESS * self._words.items[leaders].max() * likeness

    def batches(self, size: int) -> Iterator[list[Match]]:
        """Every match, best first, in batches that start at this size and grow."""
        scores, exactness = self._scores(), _exactness(self._corpus, self._query)
        candidates = np.flatnonzero(self._matching | (self._allowed & (exactness > 0)))
        totals = self._untied(scores) + exactness * (np.ptp(scores.items) + 1)
        order, seen = candidates[np.argsort(-totals[candidates])], set()
        while len(order):
            slots, order = scoring.best_slots(self._corpus, scores, order[:size]), order[size:]
            batch, found = [], self._matches(slots)
            matches.add_following(self._corpus, found)
            for match in found.values():
                # An item that spans two segments is scored in each.
                if (match.source, match.key) not in seen:
                    seen.add((match.source, match.key))
                    batch.append(match)
            yield batch
            size = min(size * 2, LARGEST_BATCH)

    def _scores(self) -> Scores:
        return self._meaning.added_to(self._words) if self._meaning else self._words

    def _untied(self, scores: Scores) -> Array:
        """Among equals the older item wins, so that every process gives the same order."""
        return np.asarray(scores.items - self._corpus.item_ids * 1e-13)

    def _best(self, scores: Scores, count: int) -> list[int]:
        candidates, totals = np.flatnonzero(self._matching), self._untied(scores)
        items = candidates[scoring.best(totals[candidates], count)]
        return scoring.best_slots(self._corpus, scores, items[np.argsort(-totals[items])])

    def _matches(self, slots: list[int], are_probes: bool = False) -> dict[int, Match]:
        read = self._read | matches.load(self._corpus, set(slots) - self._read.keys())
        by_words = (self._words.passages[slots] > 0).tolist()
        return {
            slot: Match(self._query, *read[slot], is_probe=are_probes, by_words=has_words)
            for slot, has_words in zip(slots, by_words, strict=True)
            if slot in read
        }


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
