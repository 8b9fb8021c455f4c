"""A passage that matched, as it is handed to the caller's check of access."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from mcp_resources.db.batching import batches
from mcp_resources.models import SearchPassage
from mcp_resources.search.engine import excerpts, passages, postings
from mcp_resources.search.engine.excerpts import Excerpt
from mcp_resources.search.engine.items import Item
from mcp_resources.search.engine.passages import Passage
from mcp_resources.search.engine.segments import Corpus
from mcp_resources.search.engine.terms import Query

_ITEM_FIELDS = ("source", "key", "title", "name", "about", "stamp", "data")
# The most subsections that an introduction is read with.
SUBSECTIONS = 12


class Match:
    """An item as it was indexed, without its text, and its best passage."""

    def __init__(
        self, query: Query, item: Item, passage: Passage, *, is_probe: bool, by_words: bool
    ) -> None:
        self.source, self.key, self.title = item.source, item.key, item.title
        self.stamp = item.stamp
        self.data: Mapping[str, Any] = item.data
        self._query, self._item, self._passage = query, item, passage
        self._is_probe, self._by_words = is_probe, by_words
        self.following: Sequence[Passage] = ()
        """The passages after this one, if it is short enough to be read with them."""

    @cached_property
    def excerpt(self) -> Excerpt:
        """The section that matched, in the text that was indexed."""
        return self._excerpt(self._passage, self.following, self._item.about)

    def within(self, item: Item) -> Excerpt | None:
        """The section that matches in an item that was read again, or None if none does."""
        found = passages.of_text(item.text, item.markup)
        is_same = (item.title, item.about) == (self._item.title, self._item.about)
        chosen = next((each for each in found if is_same and each[1:] == self._passage[1:]), None)
        whole = f"{item.title} {postings.description(item)}"

        def has_a_term(passage: Passage) -> bool:
            return bool(self._weight_in(f"{whole} {passage.headings} {passage.text}"))

        # An unchanged passage may have matched by a word that has left the front matter.
        if chosen is None or (self._by_words and not has_a_term(chosen)):
            chosen = max(found, key=lambda passage: self._weight_in(passage.text))
            if not has_a_term(chosen):
                return None
        return self._excerpt(chosen, found[found.index(chosen) + 1 :], item.about)

    def _excerpt(self, passage: Passage, following: Sequence[Passage], about: str) -> Excerpt:
        if self._is_probe:
            # The engine only asks whether the caller sees it, and a snippet is the costly part.
            return Excerpt("", passage.offset, len(passage.text), "")
        return excerpts.of_passage(self._query, passage, about, passages.extent(passage, following))

    def _weight_in(self, text: str) -> float:
        terms = set(map(self._query.term_of.get, self._query.analyzer.codes(text)))
        return sum(term.weight for term in terms if term)


def add_following(corpus: Corpus, found: Mapping[int, Match]) -> None:
    """Give each of these matches, by slot, that may be an introduction the passages after it."""
    spans = {
        slot: range(slot + 1, corpus.first_slots[corpus.items[slot] + 1])[:SUBSECTIONS]
        for slot, match in found.items()
        if len(match._passage.text) <= passages.INTRODUCTION_CHARACTERS
    }
    read = load(corpus, (slot for span in spans.values() for slot in span))
    for slot, span in spans.items():
        found[slot].following = [read[each][1] for each in span if each in read]


def load(corpus: Corpus, slots: Iterable[int]) -> dict[int, tuple[Item, Passage]]:
    """The item and the passage in each of these slots, unless it has just been replaced."""
    found, slot_of = {}, {}
    for slot in slots:
        segment, place = corpus.locate(slot)
        item_id, passage_id = int(segment.item_ids[place]), int(segment.passage_ids[place])
        if segment.unstored is None:
            slot_of[passage_id] = slot
        else:
            item = segment.unstored[item_id]
            found[slot] = item, passages.of_text(item.text, item.markup)[passage_id]
    columns = ("pk", *Passage._fields, *(f"item__{field}" for field in _ITEM_FIELDS))
    for ids in batches(slot_of):
        for pk, *values in SearchPassage.objects.filter(pk__in=ids).values_list(*columns):
            item = Item(**dict(zip(_ITEM_FIELDS, values[3:], strict=True)))
            found[slot_of[pk]] = item, Passage(*values[:3])
    return found
