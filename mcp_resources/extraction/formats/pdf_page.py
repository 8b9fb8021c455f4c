"""The pictures on a page of a PDF: its embedded images, and its drawings rendered."""

import ctypes
import re
import sys
from collections.abc import Iterator
from typing import Any

import pypdfium2 as pdfium
from PIL import Image, ImageFilter, ImageOps
from pypdfium2 import raw

from mcp_resources.extraction.formats import captions, image
from mcp_resources.extraction.formats.boxes import Box
from mcp_resources.extraction.formats.pdf_layout import Graphic, Line, Region, find_figures
from mcp_resources.extraction.values import Job, Picture

# Graphics are looked for on a grid of this many points, or a coarser one on a very large page.
CELL = 2
LONGEST_GRID = 600
MARGIN = 4
CHART_SCALE = 2.5
# pdfium converts to whole device pixels, so the device is this much finer than a point.
_FINE = 16


class Page:
    """A page, with its objects sorted into text, images and drawing."""

    def __init__(self, job: Job, page: Any, number: int) -> None:
        self.page, self.number = page, number
        self.box = Box(0, 0, *page.get_size())
        self.texts: list[Any] = []
        self.images: list[tuple[Box, Any, bool]] = []
        self.drawn = False
        matrices = [pdfium.PdfMatrix()]
        for each in page.get_objects():
            outer = matrices[each.level]
            if each.type == raw.FPDF_PAGEOBJ_TEXT:
                self.texts.append(each)
            elif each.type == raw.FPDF_PAGEOBJ_FORM:
                matrices[each.level + 1 :] = [each.get_matrix().multiply(outer)]
            elif each.type == raw.FPDF_PAGEOBJ_IMAGE:
                image.check_pixels(job, *each.get_px_size())
                a, b, c, d, *_offset = (matrix := each.get_matrix().multiply(outer)).get()
                upright = a > 0 < d and b == c == 0 and not page.get_rotation()
                self.images.append((self._shown(*matrix.on_rect(0, 0, 1, 1)), each, upright))
            else:
                self.drawn = True

    def pictures(self, text: Any, hidden: list[Box]) -> Iterator[tuple[Picture, bool]]:
        """Each picture, and whether it has a caption of its own. No ``hidden`` word is in one."""
        captioned = any(map(captions.FIGURE.match, text.get_text_range().splitlines()))
        if not (self.drawn or self.images or captioned):
            return
        unseen = [self._shown(*box) for box in hidden]
        lines = [e for e in self._lines(text) if not any(e.box.gap(box) < 0 for box in unseen)]
        # An image under the whole page's text is its background, or the scan that it was read from.
        backdrops = [
            each
            for each in self.images
            if each[0].area > 0.85 * self.box.area and any(each[0].holds(x.box) for x in lines)
        ]
        self.images = [each for each in self.images if each not in backdrops]
        graphics = [Graphic(box, False) for box, *_ in self.images if box.gap(self.box) < 0]
        if self.drawn:
            graphics += self._drawings([*self.texts, *(e[1] for e in self.images + backdrops)])
        for region in find_figures(graphics, lines):
            if region.box.gap(self.box) < -MARGIN:  # Text can lie outside the page.
                yield self._picture(region, graphics, lines), region.captioned

    def _shown(self, left: float, bottom: float, right: float, top: float) -> Box:
        size = (round(self.box.width * _FINE), round(self.box.height * _FINE))
        xs, ys = [], []
        for corner in ((left, bottom), (right, top)):
            x, y = ctypes.c_int(), ctypes.c_int()
            raw.FPDF_PageToDevice(self.page, 0, 0, *size, 0, *corner, x, y)
            xs.append(x.value / _FINE)
            ys.append(y.value / _FINE)
        return Box(min(xs), min(ys), max(xs), max(ys))

    def _lines(self, text: Any) -> Iterator[Line]:
        """Runs of text. A wide gap ends one, since columns and labels can share a baseline."""
        letters: list[str] = []
        run: Box | None = None
        for index in range(text.count_chars()):
            letter = chr(min(raw.FPDFText_GetUnicode(text, index), sys.maxunicode))
            if letter.isspace() and letter != "\n":
                letters.append(" ")
                continue
            box = None if letter == "\n" else Box(*text.get_charbox(index, loose=True))
            if run and (box is None or _parted(run, box)):
                yield Line(self._shown(*run), "".join(letters).strip())
                letters, run = [], None
            if box:
                letters.append(letter)
                run = run.join(box) if run else box
        if run:
            yield Line(self._shown(*run), "".join(letters).strip())

    def _drawings(self, others: list[Any]) -> Iterator[Graphic]:
        """The connected shapes. Paths will not do: a clipped or white one claims space unseen."""
        cell = max(CELL, max(self.box) / LONGEST_GRID)
        for each in others:
            raw.FPDFPageObj_SetIsActive(each, False)
        grey = self.page.render(2 / cell, grayscale=True, draw_annots=False).to_pil().convert("L")
        for each in others:
            raw.FPDFPageObj_SetIsActive(each, True)
        # Edges, so that a coloured background is as empty as a white one.
        edges = ImageOps.expand(ImageOps.crop(grey.filter(ImageFilter.FIND_EDGES), 1), 1)
        ink = edges.point(lambda level: 255 * (level > 24)).reduce(2).point(lambda v: v > 0)
        for left, top, right, bottom in _shapes(ink):
            box = Box(left * cell, top * cell, right * cell, bottom * cell)
            if box.area < 0.85 * self.box.area:
                yield Graphic(box, _is_plain(ink.crop((left, top, right, bottom))))

    def _picture(self, region: Region, graphics: list[Graphic], lines: list[Line]) -> Picture:
        inside = [each for each in self.images if region.box.holds(each[0])]
        covered = sum(box.area for box, *_ in inside) / max(region.box.area, 1)
        scale = CHART_SCALE
        if covered > 0.5:
            box, largest, upright = max(inside, key=lambda each: each[0].area)
            marks = [each.box for each in graphics] + [each.box for each in lines]
            bare = sum(box.holds(mark) for mark in marks) == 1
            if upright and bare and len(inside) == 1 and covered > 0.95:
                pixels = largest.get_bitmap(render=True).to_pil()
                return Picture(*image.encode(pixels), region.caption, self.number)
            scale = max(scale, max(largest.get_px_size()) / max(box.width, box.height))
        box = region.box
        scale = min(scale, image.LONGEST_SIDE / (max(box.width, box.height) + 2 * MARGIN))
        cuts = (box.left, self.box.bottom - box.bottom, self.box.right - box.right, box.top)
        crop = [max(cut - MARGIN, 0) for cut in cuts]
        pixels = self.page.render(scale, crop=crop, draw_annots=False).to_pil()
        return Picture(*image.encode(pixels), region.caption, self.number, drawn=covered <= 0.5)


def _parted(run: Box, letter: Box) -> bool:
    size = max(letter.width, letter.height)
    # pdfium joins a word that is hyphenated over two lines, with no line break.
    return run.gap(letter) > 2 * size or letter.right < run.right - 3 * size


def _shapes(ink: Image.Image) -> list[tuple[int, int, int, int]]:
    """The bounds of each set of touching cells, by joining each row's runs to those above."""
    cells, width = ink.tobytes(), ink.width
    bounds: dict[int, Box] = {}
    parents: list[int] = []
    above: list[tuple[int, int, int]] = []

    def root(shape: int) -> int:
        while parents[shape] != shape:
            parents[shape] = parents[parents[shape]]
            shape = parents[shape]
        return shape

    for y in range(ink.height):
        row = []
        for run in re.finditer(rb"\x01(?:\x00{0,2}\x01)*", cells[y * width : (y + 1) * width]):
            start, end, shape = *run.span(), len(parents)
            parents.append(shape)
            bounds[shape] = Box(start, y, end, y + 1)
            touching = (each for left, right, each in above if left <= end and start <= right)
            for other in set(map(root, touching)):
                parents[other] = shape
                bounds[shape] = bounds[shape].join(bounds.pop(other))
            row.append((start, end, shape))
        above = row
    return [(int(a), int(b), int(c), int(d)) for a, b, c, d in bounds.values()]


def _is_plain(ink: Image.Image) -> bool:
    # Frames and grids repeat a few rows of cells all the way down. Curves and bars do not.
    inner = ImageOps.crop(ink, 3) if min(ink.size) > 6 else ink.crop((0, 0, 1, 1))
    cells, width = inner.tobytes(), inner.width
    return len({cells[start : start + width] for start in range(0, len(cells), width)}) < 7
