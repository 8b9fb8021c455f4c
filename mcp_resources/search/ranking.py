"""Score candidates and cut their snippets. Scores use no statistics from other documents."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from mcp_resources.search import analysis

SNIPPET_CHARACTERS = 240

# BM25's constants, with a fixed average so that a score depends on no other document.
_SATURATION, _LENGTH_BIAS, _USUAL_TERMS = 1.2, 0.75, 300
_TITLE, _ABOUT, _WHOLE_TITLE, _NEIGHBOURS = 2.0, 1.0, 1.0, 0.6
_PIECES = re.compile(r"\S{1,32}")


class Query(NamedTuple):
    """What each term counts for, and the pairs of terms that were typed side by side."""

    weights: Mapping[str, float]
    pairs: Collection[tuple[str, str]]


def score(query: Query, title: str, about: str, text: str) -> float:
    """How well a passage matches. Zero if it has none of the terms."""
    named, described, body = (
        analysis.of_text(title),
        analysis.of_text(about),
        analysis.of_text(text),
    )
    counts = Counter(filter(query.weights.__contains__, body))
    length = _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * len(body) / _USUAL_TERMS)
    total = 0.0
    for term, weight in query.weights.items():
        strength = counts[term] / (counts[term] + length)
        strength += _TITLE * (term in named) + _ABOUT * (term in described)
        # Having a term at all counts, so that more of the query beats one word repeated.
        total += weight * (strength + 1) if strength else 0
    if named:
        total += _WHOLE_TITLE * sum(term in query.weights for term in named) / len(named)
    if total and query.pairs:
        found = set(filter(query.pairs.__contains__, pairwise([*named, *described, *body])))
        total += _NEIGHBOURS * len(found)
    return total


def snippet(wanted: Collection[str], texts: Sequence[str]) -> tuple[int, str]:
    """The stretch of the first text that has the most terms, or else of the next.

    Returns where it starts if it is from the first text, and the stretch on one line.
    """
    for text in texts:
        if (start := _densest(wanted, text)) is not None:
            return _cut(text, start) if text is texts[0] else (0, _cut(text, start)[1])
    return _cut(next(filter(str.strip, texts), ""), 0)


def _densest(wanted: Collection[str], text: str) -> int | None:
    hits = [
        (piece.start(), term)
        for piece in _PIECES.finditer(text)
        for term in analysis.of_word(piece[0])
        if term in wanted
    ][:200]

    def variety(first: int) -> int:
        end = hits[first][0] + SNIPPET_CHARACTERS * 2 // 3
        return len({term for start, term in hits[first : first + 30] if start < end})

    return hits[max(range(len(hits)), key=variety)][0] if hits else None


def _cut(text: str, hit: int) -> tuple[int, str]:
    start = max(hit - SNIPPET_CHARACTERS // 5, 0)
    if start and (space := text.find(" ", start, hit)) >= 0:
        start = space + 1
    end = start + SNIPPET_CHARACTERS
    if end < len(text) and (space := text.rfind(" ", end - 20, end)) >= 0:
        end = space
    line = " ".join(text[start:end].split())
    return start, f"{'…' if start else ''}{line}{'…' if text[end:].strip() else ''}"
