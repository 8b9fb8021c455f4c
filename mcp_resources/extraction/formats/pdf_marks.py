"""What a page of a PDF has besides glyphs: rules, the values of its form, and annotations."""

import ctypes
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from mcp_resources.extraction.formats import notation
from mcp_resources.extraction.formats.boxes import Box
from mcp_resources.extraction.formats.omissions import COMMENT, Omissions
from mcp_resources.extraction.formats.page_runs import Run
from mcp_resources.extraction.formats.pdf_glyphs import turned

THICKEST_RULE = 3
# A path with more is a drawing.
MOST_SEGMENTS = 4000
# The sides of a tick box, in points.
SMALLEST_BOX, LARGEST_BOX = 5, 20

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD = 1 << 13
_SHOWN_TEXT = (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP)
_NO_COMMENT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


class Drawing:
    """A page's straight lines, small squares and images, and how much else it draws."""

    def __init__(self, page: Any, angle: int) -> None:
        self.rules: list[Box] = []
        self.squares: list[Box] = []
        self.images: list[Box] = []
        self.curves = 0
        self._angle = angle
        matrices = [pdfium.PdfMatrix()]
        for each in page.get_objects():
            if each.type == raw.FPDF_PAGEOBJ_TEXT or each.type == raw.FPDF_PAGEOBJ_SHADING:
                continue
            matrix = each.get_matrix().multiply(matrices[each.level])
            if each.type == raw.FPDF_PAGEOBJ_FORM:
                matrices[each.level + 1 :] = [matrix]
            elif each.type == raw.FPDF_PAGEOBJ_IMAGE:
                self.images.append(Box(*matrix.on_rect(0, 0, 1, 1)))
            elif each.type == raw.FPDF_PAGEOBJ_PATH:
                self._add(each.raw, matrix)

    def _add(self, path: Any, matrix: Any) -> None:
        if (count := raw.FPDFPath_CountSegments(path)) > MOST_SEGMENTS:
            self.curves += count
            return
        filled, stroked, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
        raw.FPDFPath_GetDrawMode(path, filled, stroked)
        last = (0.0, 0.0)
        outlines: list[list[Box]] = [[]]
        for index in range(count):
            segment = raw.FPDFPath_GetPathSegment(path, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            point, kind = matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(segment)
            if kind == raw.FPDF_SEGMENT_LINETO:
                line = Box(*map(min, last, point), *map(max, last, point))
                outlines[-1] += [line] * (min(line.width, line.height) < 1)
            elif kind == raw.FPDF_SEGMENT_MOVETO:
                outlines.append([])
            else:
                self.curves += 1
            last = point
        for lines in filter(None, outlines):
            # A wide fill is the shade of a cell or a line of text, and parts nothing.
            thin = min(max(e.width for e in lines), max(e.height for e in lines)) <= THICKEST_RULE
            if stroked.value or (filled.value and thin):
                self.rules += (turned(self._angle, *line) for line in lines)
            if stroked.value and len(lines) in (3, 4) and _is_small_square(lines):
                self.squares.append(reduce(Box.join, lines))


def _is_small_square(sides: list[Box]) -> bool:
    lengths = [max(side.width, side.height) for side in sides]
    whole = reduce(Box.join, sides)
    lengths += (whole.width, whole.height)
    return min(lengths) > SMALLEST_BOX and max(lengths) < min(LARGEST_BOX, 1.25 * min(lengths))


def annotations(page: Any, angle: int, words: list[Run], omissions: Omissions) -> Iterator[Run]:
    """The values of the form's fields, and text that was typed on the page. Counts comments."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind, text = raw.FPDFAnnot_GetSubtype(annotation), ""
        contents = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        seen = not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN
        if kind == raw.FPDF_ANNOT_WIDGET:
            text = _field_value(page.formenv, annotation)
            omissions.hide("hidden form field(s)", bool(text) and not seen)
        elif kind in _SHOWN_TEXT and seen:
            text = contents
        elif kind == raw.FPDF_ANNOT_FILEATTACHMENT:
            text = omissions.unread("a file that is attached to the document")
        elif kind not in _NO_COMMENT:
            omissions.hide(COMMENT, bool(contents))
        raw.FPDFAnnot_GetRect(annotation, at := raw.FS_RECTF())
        raw.FPDFPage_CloseAnnot(annotation)
        if seen and (text := " ".join(text.split())):
            xs, ys = sorted((at.left, at.right)), sorted((at.bottom, at.top))
            box = turned(angle, xs[0], ys[0], xs[1], ys[1])
            box = box._replace(right=min(box.right, box.left + 6 * len(text)))
            # A value stands on the line of its label.
            beside = (word for word in words if box.top < word.baseline < box.bottom + 3)
            label = min(beside, key=lambda word: word.box.gap(box), default=None)
            baseline = label.baseline if label else box.top + min(box.height, 24) / 2 + 3
            yield Run(box, text, baseline, label.size if label else 10, 10**9 + index)


def _field_value(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:
        return _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
    if kind in _TICKED:
        state = _string(raw.FPDFAnnot_GetStringValue, widget, b"AS")
        return notation.tick_box(state != "Off" if state else raw.FPDFAnnot_IsChecked(form, widget))
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD:
        return ""
    chosen = [
        _string(raw.FPDFAnnot_GetOptionLabel, form, widget, option)
        for option in range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if raw.FPDFAnnot_IsOptionSelected(form, widget, option)
    ]
    return ", ".join(chosen) or _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    buffer = (ctypes.c_ushort * ((size := getter(*arguments, None, 0)) // 2 + 1))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
