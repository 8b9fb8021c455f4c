"""Where the figures on a page are, from the boxes of its graphics and its lines of text.

Lengths are in points, from the page's top left corner as it is shown.
"""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from mcp_resources.extraction.formats import captions
from mcp_resources.extraction.formats.boxes import Box

# Graphics this close belong together, and so does a label this close to them.
GRAPHICS_GAP = 10
LABEL_GAP = 14
# How far a caption may be from its figure, and one panel of a figure from the next.
CAPTION_GAP = 110
PANEL_GAP = 60
# A figure with no caption has to be this large, and to have little text in it.
SMALLEST = 56
MOST_TEXT = 0.2


class Line(NamedTuple):
    """A run of text, or the lines of a caption."""

    box: Box
    text: str


class Graphic(NamedTuple):
    """Ink that is not text. It is ``plain`` if it could be a frame, a rule or a table's grid."""

    box: Box
    plain: bool


class Region(NamedTuple):
    """A figure with its labels. ``caption`` is the words in or near it if it has none."""

    box: Box
    caption: str
    captioned: bool


def find_figures(graphics: list[Graphic], lines: list[Line]) -> list[Region]:
    """The figures of a page, from the top. ``lines`` are in reading order."""
    titles, lines = _split_captions(lines)
    prose = _prose(lines)
    # A frame around running text is no figure, though a figure may stand inside it.
    clusters = _merge(
        each
        for each in graphics
        if not (each.plain and sum(each.box.holds(line.box) for line in prose) > 1)
    )
    prose = {line for line in prose if not any(each.box.holds(line.box) for each in clusters)}
    labels = [line for line in lines if line not in prose]
    walls = [line.box for line in (*prose, *titles)]
    free = [each for each in clusters if min(each.box.width, each.box.height) > 6]
    figures = [title for title in titles if captions.FIGURE.match(title.text)]
    claims = min(
        (_assign(figures, free, walls, below) for below in (True, False)),
        key=lambda each: (-len(each[0]), each[1]),
    )[0]
    free = [each for each in free if not any(each in taken for taken in claims.values())]
    found = {title: reduce(Box.join, (e.box for e in taken)) for title, taken in claims.items()}
    regions = [
        Region(_captioned_box(box, title.box, labels, walls), title.text, True)
        for title, box in found.items()
    ]
    regions += [
        Region(block, title.text, True)
        for title in figures
        if title not in found and (block := _text_above(title.box, labels, walls))
    ]
    tables = [title.box for title in titles if title not in figures]
    for box, plain in free:
        inside = [line for line in lines if box.holds(line.box)]
        if not (
            plain
            or min(box.width, box.height) < SMALLEST
            or sum(line.box.area for line in inside) > MOST_TEXT * box.area
            or any(box.gap(table) < 2 * LABEL_GAP for table in tables)
            or any(region.box.holds(box) for region in regions)
        ):
            box = _with_labels(box, labels, walls)
            regions.append(Region(box, _words_near(box, lines), False))
    return sorted(regions, key=lambda region: (region.box.top, region.box.left))


def _follows(line: Box, previous: Box) -> bool:
    return (
        line.top > previous.top + previous.height / 2
        and line.down(previous) < 0.6 * min(line.height, previous.height)
        and line.across(previous) < 0
    )


def _split_captions(lines: list[Line]) -> tuple[list[Line], list[Line]]:
    titles: list[Line] = []
    rest: list[Line] = []
    last, in_caption = None, False
    for line in lines:
        begins = captions.FIGURE.match(line.text) or captions.TABLE.match(line.text)
        continues = last is not None and _follows(line.box, last.box)
        # A sentence that ends in "Figure 3." can wrap just before those words.
        if begins and not (continues and not in_caption and last and _is_sentence(last.text)):
            titles.append(line)
            in_caption = True
        elif in_caption and (continues or _beside_number(line, titles[-1])):
            titles[-1] = Line(titles[-1].box.join(line.box), f"{titles[-1].text} {line.text}")
        else:
            rest.append(line)
            in_caption = False
        last = line
    return titles, rest


def _beside_number(line: Line, title: Line) -> bool:
    return len(title.text.split()) <= 2 and line.box.down(title.box) < 0


def _is_sentence(text: str) -> bool:
    words = sum(word.islower() and len(word) > 1 for word in text.split())
    ideographs = sum(character >= "\u3000" for character in text)
    return (len(text) >= 40 and words >= 6) or ideographs >= 18


def _prose(lines: list[Line]) -> set[Line]:
    prose: set[Line] = set()
    last = None
    for line in lines:
        if _is_sentence(line.text) or (last and last in prose and _follows(line.box, last.box)):
            prose.add(line)
        last = line
    return prose


def _merge(graphics: Iterable[Graphic]) -> list[Graphic]:
    merged: list[Graphic] = []
    for box, plain in sorted(graphics, key=lambda each: -each.box.area):
        # The rule under a page's header must not join the figure below it.
        if box.height <= 4 and box.width > 250 and not any(e.box.gap(box) < 0 for e in merged):
            continue
        while near := [each for each in merged if each.box.gap(box) < GRAPHICS_GAP]:
            merged = [each for each in merged if each not in near]
            box = reduce(Box.join, (each.box for each in near), box)
            plain = plain and all(each.plain for each in near)
        merged.append(Graphic(box, plain))
    return merged


def _assign(
    figures: list[Line], free: list[Graphic], walls: list[Box], below: bool
) -> tuple[dict[Line, list[Graphic]], float]:
    """Each caption's graphics if captions are mostly below them, or not, and how ill that fits."""
    claims: dict[Line, list[Graphic]] = {}
    misfit = 0.0
    for above in (below, not below):
        for title in figures:
            if title not in claims and (taken := _claim(title, above, free, walls, figures)):
                free = [each for each in free if each not in taken]
                claims[title] = taken
                # Below is the custom, and an axis's labels stand between a chart and its caption.
                misfit += taken[0].box.gap(title.box) + (0 if above else 3 * LABEL_GAP)
    return claims, misfit


def _text_above(caption: Box, labels: list[Line], walls: list[Box]) -> Box | None:
    """A figure that is only text, such as a listing: the unbroken block above its caption."""
    block = None
    for box, _text in sorted(labels, key=lambda line: -line.box.bottom):
        near = box.down(block or caption) < (1.5 * box.height if block else 3 * LABEL_GAP)
        if box.bottom < caption.top and near:
            joined = box.join(block or box)
            if not any(joined.join(caption).holds(wall) for wall in walls if wall != caption):
                block = joined
    return block if block and block.height > 2 * caption.height else None


def _claim(
    title: Line, above: bool, free: list[Graphic], walls: list[Box], figures: list[Line]
) -> list[Graphic]:
    """The graphics on one side of a caption, as far as the next running text or caption."""
    caption = title.box
    beside = [each.box for each in figures if each != title and each.box.down(caption) < 0]

    def reachable(box: Box) -> bool:
        if (box.top > caption.top) if above else (box.bottom < caption.bottom):
            return False
        if any(box.across(other) < box.across(caption) for other in beside):
            return False
        ends = (box.bottom, caption.top) if above else (caption.bottom, box.top)
        between = Box(box.left, ends[0], box.right, ends[1])
        return between.height <= 0 or not any(
            wall != caption and wall.across(between) < 0 and between.down(wall) < -wall.height / 2
            for wall in walls
        )

    taken: list[Graphic] = []
    reach = caption
    candidates = sorted((e for e in free if reachable(e.box)), key=lambda e: e.box.gap(caption))
    for _pass in range(2):
        for each in candidates:
            joined = reach.join(each.box)
            near = each.box.gap(reach) < (PANEL_GAP if taken else CAPTION_GAP)
            # In two columns, the graphic next door is close by, but joining it takes in text.
            takes_text = taken and any(joined.holds(w) and not reach.holds(w) for w in walls)
            if near and each not in taken and not takes_text:
                taken.append(each)
                reach = joined
    return taken


def _captioned_box(box: Box, caption: Box, labels: list[Line], walls: list[Box]) -> Box:
    if box.down(caption) > 0:
        span = box.join(caption)
        between = (line.box for line in labels if span.holds(line.box))
        box = reduce(Box.join, between, box)
    return _with_labels(box, labels, walls)


def _with_labels(box: Box, labels: list[Line], walls: list[Box]) -> Box:
    drawn = box
    # The numbers on an axis, then its title, then a legend.
    for _ring in range(3):
        ring = box
        for label, _text in labels:
            overhang = max(drawn.left - label.left, label.right - drawn.right)
            if ring.gap(label) < LABEL_GAP and (label.down(drawn) < 0 or overhang < 36):
                joined = box.join(label)
                if not any(joined.gap(wall) < -2 <= box.gap(wall) for wall in walls):
                    box = joined
    return box


def _words_near(box: Box, lines: list[Line]) -> str:
    """The words in a figure, and then the nearest sentence, which usually introduces it."""
    words = [text for at, text in lines if box.holds(at) and sum(map(str.isalpha, text)) > 2]
    outside = [line for line in lines if not box.holds(line.box) and len(line.text.split()) > 1]
    if outside:
        nearest = min(outside, key=lambda e: e.box.gap(box) * (1 if _is_sentence(e.text) else 3))
        words = [*words[:20], nearest.text]
    return " ".join(dict.fromkeys(words))
