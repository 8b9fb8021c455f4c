"""Encode passages and queries as the integer codes that the full-text index holds.

A passage has a code for each of its terms, and one for each audience that may see it, so what a
caller may not see is never even a candidate. Two keys can share a code, so every match must be
checked afterwards.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, filterfalse, islice

from mcp_resources.db.full_text import Condition, PassageRow, array
from mcp_resources.search import analysis

# How many of the terms that a passage repeats most are taken for its topic.
TOPICS = 8

# Added to a term's code, these mark it as in the title, in the description, or a topic.
_TITLE, _ABOUT, _TOPIC = 1, 2, 3
# Codes fit in PostgreSQL's integer, even with those offsets added.
_CODES = 2**31 - _TOPIC


def _code(key: str) -> int:
    return zlib.crc32(key.encode()) % _CODES


_code_of_word = analysis.Memo(lambda word: _code(analysis.stem(word))).__getitem__
_codes_of_word = analysis.Memo(lambda word: tuple(map(_code, analysis.of_word(word)))).__getitem__
_STOP_CODES = frozenset(map(_code, analysis.STOP_WORDS))


def _codes(text: str) -> Iterable[int]:
    # Most of indexing's time goes here. An ASCII word is one term, and needs no unpacking.
    words = analysis.words(text)
    if text.isascii():
        return map(_code_of_word, words)
    return chain.from_iterable(map(_codes_of_word, words))


def _combine(codes: set[int]) -> int:
    return (sum(codes - _STOP_CODES or codes) + _TOPIC + 1) % _CODES


def encode(passage: PassageRow, audiences: Iterable[str], name: str = "") -> str:
    """The codes that a passage is found by. Its title or ``about`` includes ``name``."""
    title, about = set(_codes(passage.title)), set(_codes(passage.about))
    counts = Counter(_codes(passage.text))
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    topics = islice(filterfalse(_STOP_CODES.__contains__, commonest), TOPICS)
    codes = [*map(_code, audiences), *commonest, *filterfalse(counts.__contains__, title | about)]
    codes += [code + _TOPIC for code in topics if counts[code] > 1]
    # A long document's title would otherwise make each of its passages a good match.
    if passage.position == 0:
        codes += [code + _TITLE for code in title] + [code + _ABOUT for code in about]
        codes += {_combine(title), *map(name_code, names(name))}
    return array(codes)


def names(name: str) -> set[str]:
    """The queries that match a name exactly: itself, and a file's stem."""
    return {name, name.rpartition("/")[2].rsplit(".", 1)[0]} - {""}


def name_code(text: str) -> int:
    """One code for all of a text's terms together, in any order."""
    return _combine(set(_codes(text)))


def visible_to(texts: Sequence[str], figures: Sequence[str], wanted: Iterable[str]) -> Condition:
    """The passage is for one of these audiences. A figure also has a term in its caption.

    Its document's name alone would find every picture in it.
    """
    plain = [*map(_code, texts)]
    if not figures:
        return [plain]
    return [[*plain, *map(_code, figures)], [*plain, *(_code(term) + _TITLE for term in wanted)]]


def named(query: str) -> Condition:
    """The title or the name is the query, and no more."""
    return [[name_code(query)]]


def anywhere(wanted: Iterable[str]) -> Condition:
    """Each of the terms is somewhere in the passage."""
    return _in_places(wanted, 0)


def prominent(wanted: Iterable[str]) -> Condition:
    """Each of the terms is in the title or ``about``, or is a topic."""
    return _in_places(wanted, _TITLE, _ABOUT, _TOPIC)


def best_first(wanted: Collection[str]) -> list[Condition]:
    """The ways to have all of the terms, from the one that scores highest down."""
    titled = [*anywhere(wanted), [_code(term) + _TITLE for term in wanted]]
    return [
        _in_places(wanted, _TITLE),
        _in_places(wanted, _TITLE, _ABOUT),
        *([titled] if len(wanted) > 1 else []),
        prominent(wanted),
        anywhere(wanted),
    ]


def _in_places(wanted: Iterable[str], *places: int) -> Condition:
    return [[_code(term) + place for place in places] for term in wanted]
