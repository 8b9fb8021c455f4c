"""Split a text into passages, the unit that is ranked and fetched. They follow its headings."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcp_resources.core import front_matter

MAX_CHARACTERS = 3900
HEADING_CHARACTERS = 120
# A text with more headings than this has its short sections joined.
MAX_SECTIONS = 10_000
# A section with no more text of its own than this only introduces its subsections, if it has any.
INTRODUCTION_CHARACTERS = 500

# From best to worst: the end of a paragraph, a line, a sentence or a word, and any punctuation.
_BREAKS = (r"\n\r?\n", r"\n", r"(?:\. |\u3002)", r"\s", r"\W")
# A block of code, which may hold anything, or a heading in either of Markdown's styles.
_MARKDOWN = re.compile(
    r"^ {0,3}(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)(?s:.*?)(?:^ {0,3}(?P=fence)|\Z)"
    r"|^\ufeff? {0,3}(?P<hashes>#{1,6})[ \t]+(?P<hashed>\S.*)"
    r"|(?:\A|(?<=\n\n)|(?<=\n\r\n))(?P<underlined>\w.*+)\n(?P<line>={3,}|-{3,})[ \t]*\r?$",
    re.MULTILINE,
)
_MAY_HAVE_HEADINGS = ("# ", "#\t", "\n===", "\n---")
# A link's address, an anchor, a tag, emphasis and closing hashes.
_DECORATION = re.compile(r"\]\([^()]*\)|\{[#:][^{}]*\}|<[^<>]*>|[*`\[\]]|\s#+\s*$")
_TAG = re.compile(
    r"(?is)<!--.*?(?:-->|\Z)|<[a-z][^<>]*/>|<(script|style)[\s>].*?(?:</\1\s*>|\Z)"
    r"|<[a-z/!?][^<>]*>"
)
_HTML_HEADING = re.compile(r"(?is)<h([1-6])(?:\s[^<>]*)?>((?:(?!<h[1-6]).){0,1000}?)</h\1")
# What Markdown spends characters on: a link's address, and the marks of headings and bold text.
_NOISE = re.compile(
    r"\[([^\[\]]{1,200})\]\([^()\n]{1,500}\)"
    r"|^#{1,6}[ \t]+(?=\S)|(?<!\S)\*\*(\w[^*\n]{0,200})\*\*",
    re.MULTILINE,
)
_WORD_WITH_ENTITY = re.compile(r"(?<!\w)\w*+&[\w&#;]{1,200}")


class Passage(NamedTuple):
    """A stretch of a text. ``headings`` are those above it, outermost first, one on each line."""

    offset: int
    headings: str
    text: str


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str


def of_text(text: str, markup: bool = False) -> list[Passage]:
    """A text's passages: at least one. Those of plain text make up all but its front matter."""
    if markup:
        plain = _without_markup(text)
        found = [
            each for each in _passages(plain, _html_headings(text, plain)) if each.text.strip()
        ]
    else:
        start = len(front_matter.block(text))
        body = text[start:]
        found = list(_passages(body, _markdown_headings(body), start))
    return found or [Passage(0, "", "")]


def split(text: str, limit: int = MAX_CHARACTERS) -> Iterator[tuple[int, str]]:
    """Pieces of at most ``limit`` characters, with their offsets. Joined, they are the text."""
    if len(text) <= limit:
        return iter([(0, text)] if text else [])
    # The rest of the text if it fits, or else up to the best break in the second half of what fits.
    choices = (
        rf".{{1,{limit}}}+\Z",
        *(rf".{{{limit // 2},{limit - 3}}}{end}" for end in _BREAKS),
        rf".{{{limit}}}",
    )
    return ((each.start(), each[0]) for each in re.finditer("|".join(choices), text, re.DOTALL))


def extent(passage: Passage, following: Iterable[Passage]) -> int:
    """The characters to read for a passage: an introduction comes with the subsections that fit."""
    length, above = len(passage.text), passage.headings and f"{passage.headings}\n"
    for each in following if length <= INTRODUCTION_CHARACTERS else ():
        end = each.offset + len(each.text) - passage.offset
        if end > MAX_CHARACTERS or not each.headings.startswith(above):
            break
        length = end
    return length


def as_shown(text: str) -> str:
    """A passage's words as a reader sees them. It does not keep their offsets."""
    # A link can be within bold text, and bold text within a link.
    return _NOISE.sub(r"\1\2", _NOISE.sub(r"\1\2", text))


def _passages(text: str, headings: Iterator[_Heading], shift: int = 0) -> Iterator[Passage]:
    start, body, shortest = 0, 0, len(text) // MAX_SECTIONS
    above: list[_Heading] = []

    def up_to(end: int) -> Iterator[Passage]:
        path = "\n".join(each.text for each in above)
        return (Passage(shift + start + at, path, piece) for at, piece in split(text[start:end]))

    for heading in headings:
        # A heading with nothing under it stays with the section that follows.
        if text[body : heading.start].strip() and heading.start - start > shortest:
            yield from up_to(heading.start)
            start = heading.start
        above = [*(each for each in above if each.level < heading.level), heading]
        body = heading.end
    yield from up_to(len(text))


def _markdown_headings(text: str) -> Iterator[_Heading]:
    if not any(sign in text for sign in _MAY_HAVE_HEADINGS):
        return
    for match in _MARKDOWN.finditer(text):
        if words := match["hashed"] or match["underlined"]:
            level = len(match["hashes"] or "") or (1 if match["line"][0] == "=" else 2)
            yield _Heading(*match.span(), level, _one_line(_DECORATION.sub("", words[:1000])))


def _html_headings(page: str, plain: str) -> Iterator[_Heading]:
    for match in _HTML_HEADING.finditer(page):
        if words := _one_line(plain[match.start(2) : match.end(2)]):
            yield _Heading(*match.span(), int(match[1]), words)


def _one_line(heading: str) -> str:
    return " ".join(heading.split())[:HEADING_CHARACTERS]


def _without_markup(page: str) -> str:
    """A page's text, with spaces in place of its markup so that each word keeps its offset."""
    text = _TAG.sub(lambda tag: " " * len(tag[0]), page)
    return _WORD_WITH_ENTITY.sub(lambda word: html.unescape(word[0]).ljust(len(word[0])), text)
