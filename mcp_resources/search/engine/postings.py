"""Analyse an item, and pack what each of its passages is found by.

A posting is 64 bits: a term's code, room for the passage's slot in a segment, the best field
that has the term, and how often the text has it. Sorting postings is all it takes to invert them.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcp_resources.core import front_matter
from mcp_resources.search.engine import analysis, passages
from mcp_resources.search.engine.items import Item
from mcp_resources.search.engine.passages import Passage

POSTING = np.dtype("<u8")
COUNT_BITS, WEIGHT_BITS = 6, 8
CODE_SHIFT = 64 - analysis.CODE_BITS
MAX_COUNT = 2**COUNT_BITS - 1
ABOUT, HEADING, TITLE = 1, 2, 3
TITLE_CHARACTERS = 500

_KEYS = re.compile(r"(?m)^[ \t-]*+[\w-]++[ \t]*+[:=]")
# What neither database can store.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Packed(NamedTuple):
    """A passage with its postings."""

    passage: Passage
    term_count: int
    postings: bytes


class Prepared(NamedTuple):
    """An item that has been analysed, and is ready to be stored."""

    item: Item
    analysis: str
    passages: list[Packed]


def prepare(items: Iterable[Item | Prepared]) -> list[Prepared]:
    """Analyse these items. It is the slow half of ``put``, and makes no query."""
    analyzer = analysis.current()
    return [each if isinstance(each, Prepared) else _prepare(each, analyzer) for each in items]


def description(item: Item) -> str:
    """All that describes an item besides its title, with the values of its front matter."""
    values = _KEYS.sub("", front_matter.block(item.text))
    return "\n".join([item.name, item.about, values])


def _prepare(item: Item, analyzer: analysis.Analyzer) -> Prepared:
    for field in ("title", "name", "about", "text"):
        if "\0" in (text := getattr(item, field)) or not text.isascii():
            storable: Any = {field: _UNSTORABLE.sub(" ", text)}
            item = replace(item, **storable)
    labels = dict.fromkeys(map(analysis.label_code, item.labels), 0)
    title = dict.fromkeys(analyzer.codes(item.title[:TITLE_CHARACTERS]), TITLE << COUNT_BITS)
    # These describe the whole, so only its first passage has them.
    names = {item.title, item.name, item.name.rpartition("/")[2].rsplit(".", 1)[0]} - {""}
    fields = dict.fromkeys(analyzer.codes(description(item)), ABOUT << COUNT_BITS)
    fields.update((code, 0) for name in names for code in analyzer.name_codes(name))
    packed = []
    for passage in passages.of_text(item.text, item.markup):
        fields |= dict.fromkeys(analyzer.codes(passage.headings), HEADING << COUNT_BITS)
        packed.append(
            _pack(passage, Counter(analyzer.codes(passage.text)), fields | title | labels)
        )
        fields = {}
    return Prepared(item, analyzer.name, packed)


def _pack(passage: Passage, weights: Counter[int], fields: dict[int, int]) -> Packed:
    term_count = weights.total()
    if max(weights.values(), default=0) > MAX_COUNT:
        weights = Counter({code: min(count, MAX_COUNT) for code, count in weights.items()})
    for code, field in fields.items():
        weights[code] = weights.get(code, 0) | field
    codes = np.fromiter(weights, POSTING, len(weights))
    postings = codes << CODE_SHIFT | np.fromiter(weights.values(), POSTING, len(weights))
    return Packed(passage, term_count, postings.astype(POSTING, copy=False).tobytes())
