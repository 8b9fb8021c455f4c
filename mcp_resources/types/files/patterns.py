"""Read a line of ``include`` or ``exclude`` that holds several patterns.

To .gitignore, ``drafts/, *.md`` is one pattern that matches nothing. A file's name can hold a
comma too, so the whole line always counts, and an ambiguous line serves fewer files.
"""

import re
from itertools import product
from math import prod

# A space separates only after a folder or an extension, since "Copy of *.md" is one pattern.
_SEPARATOR = re.compile(r"(?<!\\)[,;|\r\n\t](?![^{}]*\})|(?<=/) +")
_SPACE_AFTER_EXTENSION = re.compile(r"(\*\.\w+) +")
_QUOTES = re.compile(r"""^\[?["'“‘]|["'”’]\]?$""")  # noqa: RUF001
_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_FOLDER_OR_EXTENSION = re.compile(r".*(?:/\**|\.\w+)")
_MAX_ALTERNATIVES = 256


def excluded_by(line: str) -> list[str]:
    """Every pattern that the line may mean. ``drafts\\old`` is a path as Windows writes it."""
    return [line, *(re.sub(r"\\(?=\w)", "/", each) for each in _parts(line, too_many="*"))]


def included_by(line: str) -> list[str]:
    """The line, and its parts if each is clearly a pattern. ``Smith, John/`` is one name."""
    parts = _parts(line, too_many=r"\g<0>")
    return [line, *parts] if all(map(_FOLDER_OR_EXTENSION.fullmatch, parts)) else [line]


def _parts(line: str, too_many: str) -> list[str]:
    found = []
    for part in _SEPARATOR.split(_SPACE_AFTER_EXTENSION.sub(r"\1,", line)):
        part = _QUOTES.sub("", part.strip())
        pieces = enumerate(_BRACES.split(part))
        choices = [piece.split(",") if index % 2 else [piece] for index, piece in pieces]
        if prod(map(len, choices)) > _MAX_ALTERNATIVES:
            found.append(_BRACES.sub(too_many, part))
        else:
            choices[1::2] = [[each.strip() for each in group] for group in choices[1::2]]
            found += map("".join, product(*choices))
    # A leading "!" would let back in what another pattern leaves out.
    return [each for each in map(str.strip, found) if each and each[0] not in "!#"]
