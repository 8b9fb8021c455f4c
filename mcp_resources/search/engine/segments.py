"""The inverted index in memory: segments that never change, and a corpus that joins them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcp_resources.search.engine import postings
from mcp_resources.search.engine.items import Item
from mcp_resources.search.engine.postings import CODE_SHIFT, POSTING, WEIGHT_BITS

Array = NDArray[Any]

# A posting has room for four times as many. Building a larger segment takes more memory at once.
PASSAGES = 4096


class Row(NamedTuple):
    """What a segment holds of a passage."""

    item_id: int
    passage_id: int
    term_count: int
    postings: bytes
    vectors: bytes = b""


class Postings(NamedTuple):
    """The slots of the passages that have a term, and its field and count in each."""

    slots: Array
    weights: Array


class Segment:
    """Some passages, inverted. An item's passages are next to each other."""

    def __init__(self, rows: Sequence[Row], unstored: Sequence[Item] | None = None) -> None:
        self.unstored = unstored
        """The items, if they are not in the database. An item's id is then its place here."""
        item_ids, passage_ids, term_counts, packed, vectors = zip(*rows, strict=True)
        self.item_ids, self.passage_ids = np.array(item_ids), np.array(passage_ids)
        self.term_counts = np.array(term_counts, np.float32)
        self.starts_item = np.diff(self.item_ids, prepend=-1) != 0
        self.vectors = np.frombuffer(b"".join(vectors), np.int8)
        self.vector_bytes = np.array([len(each) for each in vectors], np.int32)

        slots = np.arange(len(rows), dtype=POSTING) << WEIGHT_BITS
        every = np.repeat(slots, [len(each) // POSTING.itemsize for each in packed])
        every |= np.frombuffer(b"".join(packed), POSTING)
        every.sort()
        self._weights = every.astype(np.uint8)
        every >>= WEIGHT_BITS
        self._slots = every.astype(np.uint16) & (2 ** (CODE_SHIFT - WEIGHT_BITS) - 1)
        every >>= CODE_SHIFT - WEIGHT_BITS
        firsts = np.flatnonzero(np.r_[len(every) > 0, every[1:] != every[:-1]])
        # The last code is above every real one, so that a search always lands on a code.
        self._codes = np.append(every[firsts].astype(np.int64), np.iinfo(np.int64).max)
        self._starts = np.append(firsts, len(every)).astype(np.uint32)

    def __len__(self) -> int:
        return len(self.item_ids)

    @property
    def size(self) -> int:
        """The bytes that it takes."""
        return sum(each.nbytes + 112 for each in vars(self).values() if hasattr(each, "nbytes"))

    def find(self, codes: Array) -> Iterator[tuple[int, Array, Array]]:
        """Each of these codes that it has, with its slots and weights."""
        places = self._codes.searchsorted(codes)
        for place in places[self._codes[places] == codes].tolist():
            span = slice(self._starts[place], self._starts[place + 1])
            yield int(self._codes[place]), self._slots[span], self._weights[span]

    def having(self, codes: Array) -> Array:
        """For each passage, whether it has any of these codes. There may be very many."""
        places = self._codes.searchsorted(codes)
        places = places[self._codes[places] == codes]
        starts = self._starts[places].astype(np.int64)
        counts = self._starts[places + 1] - starts
        spans = np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)
        found = np.zeros(len(self), bool)
        found[self._slots[spans]] = True
        return found

    def count(self, codes: Array) -> Array:
        """How many passages have each of these codes, living or not."""
        places = self._codes.searchsorted(codes)
        counts = self._starts.take(places + 1, mode="clip") - self._starts[places]
        return np.where(self._codes[places] == codes, counts, 0)


class Part(NamedTuple):
    """A segment, and which of its passages have not been replaced or removed since."""

    segment: Segment
    alive: Array


def build(rows: Iterable[Row], unstored: Sequence[Item] | None = None) -> Iterator[Part]:
    """Invert these passages, a segment at a time."""
    rest = iter(rows)
    while batch := list(islice(rest, PASSAGES)):
        yield Part(Segment(batch, unstored), np.ones(len(batch), bool))


class Unstored:
    """Items that are indexed in memory alone, to be ranked with the rest. No filter applies."""

    def __init__(self, items: Sequence[Item]) -> None:
        rows = (
            Row(number, place, packed.term_count, packed.postings)
            for number, item in enumerate(items)
            for place, packed in enumerate(postings.prepare([item])[0].passages)
        )
        self.parts = list(build(rows, items))
        self.size = sum(part.segment.size for part in self.parts)


class Corpus:
    """Segments as one search sees them. Slots and items are numbered through all of them."""

    def __init__(self, parts: Sequence[Part], filters: Sequence[Collection[int]]) -> None:
        self.segments = [part.segment for part in parts]
        self.bases = np.cumsum([0, *map(len, self.segments)])
        self.alive = np.concatenate([part.alive for part in parts])
        self.term_counts = np.concatenate([each.term_counts for each in self.segments])
        starts_item = np.concatenate([each.starts_item for each in self.segments])
        self.first_slots = np.append(np.flatnonzero(starts_item), len(starts_item))
        """For each item its first slot, and then the number of slots."""
        self.items = np.cumsum(starts_item) - 1
        """For each slot, its item."""
        self.item_ids = np.concatenate([each.item_ids for each in self.segments])[starts_item]
        self.allowed = self.alive.copy()
        """For each slot, whether it passes the filters."""
        exempt = np.repeat([s.unstored is not None for s in self.segments], np.diff(self.bases))
        for labels in filters:
            # Sorted, so that each look-up starts where the last one ended.
            wanted = np.unique(np.fromiter(labels, np.int64))
            self.allowed &= exempt | np.concatenate([s.having(wanted) for s in self.segments])

    def postings(self, codes: Iterable[int]) -> dict[int, Postings]:
        """The postings of those of these codes that some living passage has, in order of slot."""
        wanted = np.fromiter(set(codes), np.int64)
        pieces = defaultdict(list)
        for segment, base in zip(self.segments, self.bases, strict=False):
            for code, slots, weights in segment.find(wanted):
                pieces[code].append((slots + base, weights))
        found = {}
        for code, each in pieces.items():
            slots, weights = map(np.concatenate, zip(*each, strict=True))
            if (living := self.alive[slots]).all():
                found[code] = Postings(slots, weights)
            elif living.any():
                found[code] = Postings(slots[living], weights[living])
        return found

    def locate(self, slot: int) -> tuple[Segment, int]:
        """A slot's segment, and its place there."""
        number = int(self.bases.searchsorted(slot, "right")) - 1
        return self.segments[number], int(slot - self.bases[number])
