"""Signs that the words of a PDF's page are not those that a person reads there."""

import re
from collections.abc import Iterator
from itertools import pairwise

from mcp_resources.extraction.formats import page_runs
from mcp_resources.extraction.formats.page_runs import Run

# This share of misspelt words is no accident.
MOST_MISSPELT = 0.02

# No Arabic word has one letter four times running, but a font may give a letter's name to the
# stroke that stretches words.
_STRETCHED = re.compile(r"([\u0621-\u063f\u0641-\u064a])\1{3}")
# These Indic vowel signs are drawn before their consonant and spelt after it, so begin no word.
_LEADING_VOWELS = tuple(
    "\u093f\u09bf\u09c7\u09c8\u0a3f\u0abf\u0b47\u0bc6\u0bc7\u0bc8\u0d46\u0d47\u0d48\u0dd9"
)


def cautions(words: list[Run], page: int) -> Iterator[str]:
    """A sentence for each reason to doubt the page."""
    misspelt = sum(
        bool(_STRETCHED.search(word.text) or (word.spaced and word.text[:1] in _LEADING_VOWELS))
        for word in words
        if not word.text.isascii()
    )
    if misspelt > MOST_MISSPELT * len(words):
        yield f"The fonts of page {page} misname or misplace letters, so its words are unreliable."
    whole = (word for word in words if len(word.text) > 3 and word.text.isalnum())
    rows = page_runs.rows(word for word in whole if not word.askew)
    if any(_overprinted(*pair) for row in rows for pair in pairwise(row)):
        yield f"Words on page {page} are printed over each other, and may be mixed up."


def _overprinted(one: Run, other: Run) -> bool:
    level = abs(one.baseline - other.baseline) < 0.3 * min(one.size, other.size)
    return level and one.box.across(other.box) < -0.6 * min(one.box.width, other.box.width)
