"""Say where a passage is, and cut the snippet that shows why it matched."""

import re
from collections import Counter
from typing import NamedTuple

from mcp_resources.search.engine.passages import Passage, as_shown
from mcp_resources.search.engine.terms import Query, Term

SNIPPET_CHARACTERS = 240

_PIECES = re.compile(r"\S{1,32}")


class Excerpt(NamedTuple):
    """The section that matched: its heading, its place in the text, and a snippet."""

    section: str
    offset: int
    length: int
    snippet: str


def of_passage(query: Query, passage: Passage, about: str, length: int) -> Excerpt:
    """The snippet is the stretch with the most terms, from the passage or else from ``about``."""
    texts = [as_shown(passage.text), passage.text, about]
    hits = ((text, at) for text in texts if (at := _densest(query, text)) is not None)
    text, start = next(hits, None) or (texts[0].strip() or about, 0)
    section = passage.headings.rpartition("\n")[2]
    return Excerpt(section, passage.offset, length, _cut(text, start))


def _densest(query: Query, text: str) -> int | None:
    """Where the stretch starts that has the most of the query, if any of it is there."""
    term_of, of_chunk = query.term_of, query.analyzer.of_chunk
    hits = [
        (piece.start(), term_of[code])
        for piece in _PIECES.finditer(text)
        for code in of_chunk(piece[0])
        if code in term_of
    ]
    best, most, end, weight = None, 0.0, 0, 0.0
    inside: Counter[Term] = Counter()
    for start, first in hits:
        while end < len(hits) and hits[end][0] < start + SNIPPET_CHARACTERS * 2 // 3:
            term, end = hits[end][1], end + 1
            inside[term] += 1
            weight += term.weight * (inside[term] == 1)
        if round(weight, 3) > most:
            best, most = start, round(weight, 3)
        inside[first] -= 1
        weight -= first.weight * (inside[first] == 0)
    return best


def _cut(text: str, hit: int) -> str:
    start = max(hit - SNIPPET_CHARACTERS // 5, 0)
    if start and (space := re.search(r"\s", text[start:hit])):
        start += space.end()
    # Blanked markup and the padding of tables would otherwise take up the snippet.
    line = " ".join(text[start : start + 20 * SNIPPET_CHARACTERS].split())
    if len(line) > SNIPPET_CHARACTERS:
        space_at = line.rfind(" ", SNIPPET_CHARACTERS - 20, SNIPPET_CHARACTERS)
        line = f"{line[: space_at if space_at > 0 else SNIPPET_CHARACTERS]}…"
    return f"…{line}" if text[:start].strip() else line
