"""Say where a passage is, and cut the snippet that shows why it matched."""

import re
from typing import NamedTuple

from mcp_resources.search.engine.passages import Passage
from mcp_resources.search.engine.terms import Query

SNIPPET_CHARACTERS = 240

_PIECES = re.compile(r"\S{1,32}")
# What Markdown spends characters on: a link's address, and the marks of headings and bold text.
_NOISE = re.compile(
    r"\[([^\[\]\n]{1,200})\]\([^()\n]{1,500}\)"
    r"|^#{1,6}[ \t]+(?=\S)|(?<!\S)\*\*(\w[^*\n]{0,200})\*\*",
    re.MULTILINE,
)


class Excerpt(NamedTuple):
    """The section that matched: its heading, its place in the text, and a snippet."""

    section: str
    offset: int
    length: int
    snippet: str


def of_passage(query: Query, passage: Passage, about: str) -> Excerpt:
    """The snippet is the stretch with the most terms, from the passage or else from ``about``."""
    texts = [_NOISE.sub(r"\1\2", passage.text), passage.text, about]
    hits = ((text, at) for text in texts if (at := _densest(query, text)) is not None)
    text, start = next(hits, None) or (texts[0].strip() or about, 0)
    section = passage.headings.rpartition("\n")[2]
    return Excerpt(section, passage.offset, len(passage.text), _cut(text, start))


def _densest(query: Query, text: str) -> int | None:
    hits = [
        (piece.start(), term)
        for piece in _PIECES.finditer(text)
        for code in query.analyzer.codes(piece[0])
        if (term := query.term_of.get(code))
    ][:200]

    def variety(first: int) -> float:
        end = hits[first][0] + SNIPPET_CHARACTERS * 2 // 3
        return sum(t.weight for t in {term for at, term in hits[first : first + 30] if at < end})

    return hits[max(range(len(hits)), key=variety)][0] if hits else None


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
