"""Words at their places on a page, and how they join into phrases and rows."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import groupby
from typing import NamedTuple

from mcp_resources.extraction.formats import notation
from mcp_resources.extraction.formats.boxes import Box

# In parts of the font's size: a wider gap parts two cells or columns, and a narrower one no words.
PHRASE_GAP = 0.85
WORD_GAP = 0.15

_RIGHT_TO_LEFT = re.compile(
    "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]"
)
_MARKER = re.compile(r"[^\w\s]|\(?(?:\d{1,2}|[a-zA-Z]|[ivx]+)[.)]|o")
_TICK_BOXES = (notation.tick_box(True), notation.tick_box(False))


class Run(NamedTuple):
    """A word or a phrase. ``order`` is its place in the file, and ``askew`` text is at an angle."""

    box: Box
    text: str
    baseline: float
    size: float
    order: int
    bold: bool = False
    spaced: bool = True
    askew: bool = False


def is_right_to_left(text: Iterable[str]) -> bool:
    """Whether there is any Arabic or Hebrew in a text."""
    return _RIGHT_TO_LEFT.search("".join(text)) is not None


def logical(units: Sequence[str], right_to_left: bool) -> list[str]:
    """Letters or words that stand from left to right, in the order that they are read."""
    directions: list[bool | None] = [
        True if is_right_to_left(unit) else False if any(map(str.isalnum, unit)) else None
        for unit in units
    ]
    # Punctuation runs with the text around it, or else with the line.
    ahead, following = [], right_to_left
    for direction in reversed(directions):
        ahead.append(following := following if direction is None else direction)
    resolved, last = [], right_to_left
    for direction, following in zip(directions, reversed(ahead), strict=True):
        last = last if direction is None else direction
        resolved.append(last if last == following else right_to_left)
    stretches = [
        [unit for unit, _direction in group][:: -1 if backwards else 1]
        for backwards, group in groupby(zip(units, resolved, strict=True), key=lambda e: e[1])
    ]
    return [unit for stretch in stretches[:: -1 if right_to_left else 1] for unit in stretch]


def rows(runs: Iterable[Run]) -> list[list[Run]]:
    """Runs by the line that they stand on, from the top, and each line from the left."""
    found: list[list[Run]] = []
    anchor = None
    for run in sorted(runs, key=lambda each: each.baseline):
        if anchor and _on_one_line(anchor, run):
            found[-1].append(run)
            anchor = run if run.size > 1.15 * anchor.size else anchor
        else:
            found.append([anchor := run])
    return [sorted(row, key=lambda each: each.box.left) for row in found]


def _on_one_line(one: Run, other: Run) -> bool:
    small, large = sorted((one.size, other.size))
    return abs(one.baseline - other.baseline) < min(0.55 * large, 0.9 * small)


def phrases(words: Iterable[Run]) -> list[Run]:
    """Words joined where they follow each other both in the file and on the page."""
    groups: list[list[Run]] = []
    for word in sorted(words, key=lambda each: each.order):
        last = groups[-1][-1] if groups else None
        if last and last.askew == word.askew:
            size = max(last.size, word.size)
            if word.askew:
                follows = last.box.gap(word.box) < size / 2
            else:
                main = max(groups[-1][-3:], key=lambda each: each.size)
                near = min(each.box.across(word.box) for each in groups[-1][-2:])
                numbers = (
                    word.text[-1:].isdigit() and last.text[-1:].isdigit() and near > 0.62 * size
                )
                follows = _on_one_line(main, word) and near < PHRASE_GAP * size and not numbers
            if follows:
                groups[-1].append(word)
                continue
        groups.append([word])
    return [join(group) for group in groups]


def close_up(row: list[Run]) -> list[Run]:
    """A row with the phrases that touch joined, and a list's marker joined to its item."""
    groups = [[row[0]]]
    for run in row[1:]:
        last = groups[-1][-1]
        marker = len(groups) == len(groups[0]) == 1 and _MARKER.fullmatch(last.text)
        ticked = last.text in _TICK_BOXES and run.text not in _TICK_BOXES
        reach = 3 if ticked or (marker and len(row) == 2) else 0.4
        if last.box.across(run.box) < reach * min(run.size, last.size):
            groups[-1].append(run)
        else:
            groups.append([run])
    return [join(group) for group in groups]


def join(runs: list[Run]) -> Run:
    """The runs of one line as one, with the raised and lowered ones written as such."""
    if len(runs) == 1:
        return runs[0]
    # A large bullet or box does not make its line a heading.
    main = max(runs, key=lambda e: (e.text != notation.UNKNOWN, round(e.size), len(e.text)))
    if not main.askew:
        runs = sorted(runs, key=lambda run: run.box.left)
    mixed = is_right_to_left(run.text for run in runs)
    units, last = [], None
    for run in runs:
        if last and (
            run.box.left - last.box.right > WORD_GAP * main.size
            or (run.spaced and not mixed)
            or main.askew
        ):
            units.append(" ")
        rise = (main.baseline - run.baseline) / main.size
        if run.size < 0.9 * main.size and not -0.08 < rise < 0.18 and not main.askew:
            mark = notation.RAISED if rise > 0 else notation.LOWERED
            units.append(mark + run.text + notation.LEVEL)
        else:
            units.append(run.text)
        last = run
    if mixed:
        kinds = [unicodedata.bidirectional(letter) for unit in units for letter in unit]
        units = logical(units, kinds.count("R") + kinds.count("AL") >= kinds.count("L"))
    return main._replace(
        box=reduce(Box.join, (run.box for run in runs)),
        text=notation.scripts("".join(units)),
        order=min(run.order for run in runs),
        bold=all(run.bold for run in runs),
        spaced=runs[0].spaced,
    )
