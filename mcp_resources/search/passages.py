"""Split a text into passages, the unit that is indexed and ranked."""

import re
from collections.abc import Iterator

MAX_CHARACTERS = 4000

# From best to worst: the end of a paragraph, a line, a sentence or a word, and any punctuation.
_BREAKS = (r"\n\n", r"\n", r"(?:\. |\u3002)", r"\s", r"\W")
# The rest of the text if it fits, or else up to the best break in the second half of what fits.
_PASSAGE = re.compile(
    "|".join(
        (
            rf".{{1,{MAX_CHARACTERS}}}+\Z",
            *(rf".{{{MAX_CHARACTERS // 2},{MAX_CHARACTERS - 2}}}{end}" for end in _BREAKS),
            rf".{{{MAX_CHARACTERS}}}",
        )
    ),
    re.DOTALL,
)


def split(text: str) -> Iterator[tuple[int, str]]:
    """Each passage with its offset in the text. Joined in order, the passages are the text."""
    return ((match.start(), match[0]) for match in _PASSAGE.finditer(text))
