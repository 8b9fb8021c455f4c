"""Lines of ``include`` and ``exclude`` that look like several patterns.

To .gitignore, ``drafts/, *.md`` is one pattern that matches nothing. Such a line is refused when it
is typed. One that is stored already is never read in a way that serves more files.
"""

import re
from itertools import product
from math import prod

_SEPARATOR = re.compile(r"(?<!\\)[\s,;|\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}、]")
_QUOTES = re.compile(r"""^\[?["'“‘]|(?<!\\)["'”’]\]?$""")  # noqa: RUF001
_WINDOWS_SLASH = re.compile(r"\\(?=\w)")
_ALTERNATIVES = re.compile(r"(?<!\\)[{(]([^{}()]*[,|][^{}()]*)[})]")
_MAX_ALTERNATIVES = 256


def is_doubtful(line: str) -> bool:
    """Whether a line may have been meant otherwise than .gitignore reads it."""
    return any(each.search(line.strip()) for each in (_SEPARATOR, _QUOTES, _WINDOWS_SLASH))


def excluded_by(line: str) -> list[str]:
    """Every pattern that a line may mean."""
    if not is_doubtful(line):
        return [line]
    parts = (
        _WINDOWS_SLASH.sub("/", _QUOTES.sub("", part))
        for each in _expand(line)
        for part in (each, *_SEPARATOR.split(each))
    )
    # A leading "!" would let files back in, and the end of "Copy *" would hide every file.
    return [line, *(each for each in map(str.strip, parts) if re.match(r"(?![!#]|\**$)", each))]


def _expand(line: str) -> list[str]:
    """The line with each choice from its groups, such as ``{md,txt}`` and ``(md|txt)``."""
    choices = [
        [each.strip() for each in re.split("[,|]", piece)] if index % 2 else [piece]
        for index, piece in enumerate(_ALTERNATIVES.split(line))
    ]
    if prod(map(len, choices)) > _MAX_ALTERNATIVES:
        return [_ALTERNATIVES.sub("*", line)]
    return list(map("".join, product(*choices)))
