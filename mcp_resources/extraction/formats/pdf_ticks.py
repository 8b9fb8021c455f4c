"""Tick boxes that a page of a PDF draws, as a form does once it is printed to PDF."""

from collections.abc import Callable, Iterator

from PIL import Image

from mcp_resources.extraction.formats import notation
from mcp_resources.extraction.formats.boxes import Box
from mcp_resources.extraction.formats.page_runs import Run, is_right_to_left
from mcp_resources.extraction.formats.pdf_glyphs import turned

# A page with more is a drawing.
MOST_BOXES = 400
# How far a box may be from its label, in its own widths.
REACH = 3
# Levels of grey this far apart are ink and paper.
CONTRAST = 60


def find(
    squares: list[Box], angle: int, words: list[Run], crop: Callable[[Box], Image.Image | None]
) -> Iterator[Run]:
    """Each small square that has a label and holds no word, as ticked or not."""
    squares = list({tuple(map(round, square)): square for square in squares}.values())
    for square in squares if len(squares) <= MOST_BOXES else ():
        box = turned(angle, *square)
        line = [word for word in words if box.top < word.baseline < box.bottom + box.height / 2]
        label = min(line, key=lambda word: _distance(box, word), default=None)
        if label is None or _distance(box, label) > REACH * box.width:
            continue
        # Squares that touch are a grid, or a field with a square for each letter.
        if sum(square.gap(other) < 0.2 for other in squares) > 1:
            continue
        inside = _inset(box, 0.25)
        if any(word.box.gap(inside) < 0 for word in line):
            continue
        if (ticked := _is_ticked(crop(_inset(square, 0.25)))) is not None:
            yield Run(box, notation.tick_box(ticked), label.baseline, label.size, label.order)


def _distance(box: Box, word: Run) -> float:
    """The gap to a word. A label more often follows its box than leads it."""
    follows = (word.box.left > box.left) != is_right_to_left(word.text)
    return word.box.across(box) * (1 if follows else 2)


def _inset(box: Box, share: float) -> Box:
    by = share * box.width
    return Box(box.left + by, box.top + by, box.right - by, box.bottom - by)


def _is_ticked(inside: Image.Image | None) -> bool | None:
    """None if the square is filled with a colour or a grey, as the key of a chart is."""
    if inside is None:
        return None
    levels = inside.convert("L").tobytes()
    darkest, lightest = min(levels), max(levels)
    if lightest - darkest > CONTRAST or lightest < CONTRAST:
        return True
    return False if darkest > 255 - CONTRAST else None
