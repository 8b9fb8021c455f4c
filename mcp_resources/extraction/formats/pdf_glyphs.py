"""The words that a page of a PDF shows, from its glyphs and its form's fields."""

import ctypes
import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pypdfium2 import raw

from mcp_resources.extraction.formats import notation
from mcp_resources.extraction.formats.boxes import Box
from mcp_resources.extraction.formats.page_runs import Run, is_right_to_left, logical

# Gaps, in parts of the font's size.
SPACE = 0.17
WIDEST_TRACKING = 0.45

# Ligatures and Arabic's presentation forms are only ways to draw other letters.
_PRESENTATION = re.compile("[\ufb00-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]")
# TeX draws an accent as a glyph of its own, over its letter.
_MARKS = {"`": "\u0300", "\u02c6": "\u0302", "\u02c7": "\u030c"} | {
    accent: unicodedata.normalize("NFKD", accent)[1]
    for accent in "\xa8\xaf\xb4\xb8\u02d8\u02d9\u02da\u02dc\u02dd"
}


class _Font(NamedTuple):
    size: float
    angle: int
    bold: bool
    name: str
    embedded: bool
    invisible: bool
    pictorial: bool


class Word(NamedTuple):
    """A word, with what tells whether it can be seen."""

    run: Run
    # Where it is on the page, in the PDF's own coordinates, from its baseline to its x-height.
    core: Box
    invisible: bool
    renders: bool


def turned(angle: int, left: float, bottom: float, right: float, top: float) -> Box:
    """A rectangle of the PDF, measured from the top left as text at this angle is read."""
    if angle == 90:
        return Box(bottom, left, top, right)
    if angle == 180:
        return Box(-right, bottom, -left, top)
    if angle == 270:
        return Box(-top, -right, -bottom, -left)
    return Box(left, -top, right, -bottom)


class Glyphs:
    """The glyphs of a page. ``angle`` is that of most of them, and ``words`` are measured by it."""

    def __init__(self, text: Any) -> None:
        self._text = text.raw
        self._fonts: dict[int, _Font] = {}
        self.unmapped: Counter[str] = Counter()
        self._glyphs = list(self._read(text.count_chars()))
        angles = Counter(font.angle for _letter, font, *_rest in self._glyphs)
        self.angle = max((0, 90, 180, 270), key=angles.__getitem__)
        self.count = len(self._glyphs)

    def words(self, trust_codes: bool) -> list[Word]:
        """The words in the file's order. An unmapped glyph is marked, unless codes are trusted."""
        groups: list[list[Any]] = []
        previous: Any = None
        for glyph in self._glyphs:
            letter, font, rectangle, x, y, mapped, spaced = glyph
            if not (mapped or (trust_codes and " " < letter < "\x7f")):
                letter = notation.UNKNOWN
            box = turned(font.angle, *rectangle)
            baseline = turned(font.angle, x, y, x, y).top
            if previous and font.angle == previous[1].angle:
                # pdfium's own spaces are astray in text that it has reversed.
                spaced = spaced and not (
                    letter > "\u058f" and is_right_to_left(letter + previous[0])
                )
                last_letter, last_font, last_box, last_baseline = previous[:4]
                size = max(font.size, last_font.size)
                level = abs(baseline - last_baseline) < 0.12 * size
                gap = max(box.left - last_box.right, last_box.left - box.right)
                # Some programs embolden a letter by drawing it twice. A ligature has one box.
                shift = abs(box.left - last_box.left)
                if level and letter == last_letter and 0 < shift < min(box.width / 3, size / 10):
                    continue
                slanted = font.angle % 90 and gap < size
                even = level and abs(font.size - last_font.size) < 0.15 * size
                widest = WIDEST_TRACKING if spaced is None else SPACE
                # OCR puts each letter where it found it, and pdfium takes small gaps for spaces.
                spaced = spaced and not (font.invisible and gap < SPACE * size)
                if not spaced and (slanted or (even and gap < widest * size)):
                    groups[-1].append(previous := (letter, font, box, baseline, rectangle, spaced))
                    continue
            groups.append([previous := (letter, font, box, baseline, rectangle, spaced)])
        return [self._word(order, group) for order, group in enumerate(groups)]

    def _word(self, order: int, group: list[Any]) -> Word:
        letters, fonts, boxes, baselines, rectangles, spaces = zip(*group, strict=True)
        font, (lefts, bottoms, rights, tops) = fonts[0], zip(*rectangles, strict=True)
        whole = (min(lefts), min(bottoms), max(rights), max(tops))
        text = "".join(letters)
        if not text.isascii():
            text = _spelled(letters, boxes)
        box, baseline, core = turned(self.angle, *whole), baselines[0], Box(*whole)
        if font.angle != self.angle:
            baseline = box.bottom
        elif font.angle == 0:
            core = Box(whole[0], -baseline, whole[2], 0.55 * font.size - baseline)
        run = Run(box, text, baseline, font.size, order, font.bold, bool(spaces[0]))
        run = run._replace(askew=True) if font.angle != self.angle else run
        return Word(run, core, font.invisible, font.embedded or text.isascii())

    def _read(self, count: int) -> Iterator[tuple[Any, ...]]:
        """Each glyph. Its last item says if a space is before it, and is None if not even a gap."""
        text, box, x, y = self._text, raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        spaced: bool | None = True
        high = 0
        for index in range(count):
            code = min(raw.FPDFText_GetUnicode(text, index), sys.maxunicode)
            if 0xD800 <= code < 0xDC00:
                high = code
                continue
            if 0xDC00 <= code < 0xE000 and high:
                code, high = 0x10000 + ((high - 0xD800) << 10) + code - 0xDC00, 0
            letter, mapped = chr(code), not raw.FPDFText_HasUnicodeMapError(text, index)
            if letter == " " or (mapped and letter.isspace()):
                # pdfium also breaks the line at each superscript.
                spaced = spaced or letter == " " or not raw.FPDFText_IsGenerated(text, index)
                continue
            font = self._font(index)
            if code in (2, 0xFFFE) and raw.FPDFText_IsHyphen(text, index):
                letter, mapped = "-", True
            elif (
                code >> 8 == 0xF0
                or (font.pictorial and code < 0x7F)
                or (not mapped and notation.is_symbol_font(font.name))
            ):
                letter, mapped = notation.symbol(font.name, code), True
            elif code < 32 or 0x7F <= code < 0xA0 or 0xD800 <= code < 0xF900 or code == 0xFFFD:
                mapped = False
            if not mapped:
                self.unmapped[letter] += 1
            raw.FPDFText_GetLooseCharBox(text, index, box)
            raw.FPDFText_GetCharOrigin(text, index, x, y)
            rectangle = (box.left, box.bottom, box.right, box.top)
            if math.isfinite(sum(rectangle) + x.value + y.value):
                yield letter, font, rectangle, x.value, y.value, mapped, spaced
            spaced = None

    def _font(self, index: int) -> _Font:
        owner = raw.FPDFText_GetTextObject(self._text, index)
        key = ctypes.addressof(owner.contents) if owner else 0
        if key not in self._fonts:
            raw.FPDFText_GetMatrix(self._text, index, matrix := raw.FS_MATRIX())
            scale = raw.FPDFText_GetFontSize(self._text, index)
            size = abs(scale) * math.hypot(matrix.c, matrix.d)
            name = ctypes.create_string_buffer(128)
            raw.FPDFText_GetFontInfo(self._text, index, name, 128, None)
            family = name.value.decode(errors="replace").rpartition("+")[2]
            if not family or not 1.5 < size < 500:
                # A Type 3 font can be drawn to any scale.
                raw.FPDFText_GetLooseCharBox(self._text, index, box := raw.FS_RECTF())
                tall = max(box.top - box.bottom, box.right - box.left, 0.1)
                size = size if 0.8 * tall < size < 5 * tall else 1.3 * tall
            degrees = math.degrees(math.atan2(matrix.b, matrix.a)) + 180 * (scale < 0)
            square = round(degrees / 90) * 90
            self._fonts[key] = _Font(
                size,
                (square if abs(degrees - square) < 8 else round(degrees)) % 360,
                bool(re.search("bold|black|-medi|cmbx", family, re.I)),
                family.partition("-")[0].replace("Wingdings2", "Wingdings 2"),
                bool(owner) and raw.FPDFFont_GetIsEmbedded(raw.FPDFTextObj_GetFont(owner)) == 1,
                raw.FPDFTextObj_GetTextRenderMode(owner) == raw.FPDF_TEXTRENDERMODE_INVISIBLE,
                bool(re.search("dingbat|wingding|webding", family, re.I)),
            )
        return self._fonts[key]


def _spelled(letters: tuple[str, ...], boxes: tuple[Box, ...]) -> str:
    """A word's letters in the order that they are read, whichever they are stored in."""
    bases: list[list[Any]] = []
    marks = []
    for letter, box in zip(letters, boxes, strict=True):
        if unicodedata.category(letter[0]) == "Mn" and is_right_to_left(letters):
            marks.append((letter, box))
        elif letter in _MARKS and any(o != box and o.across(box) < -box.width / 2 for o in boxes):
            marks.append((_MARKS[letter], box))
        elif bases and box == bases[-1][1]:
            # pdfium reverses right-to-left text, and with it the letters of one ligature.
            bases[-1][0] = (
                letter + bases[-1][0] if is_right_to_left(letter) else bases[-1][0] + letter
            )
        else:
            bases.append([letter, box])
    for mark, box in marks if bases else ():
        middle = (box.left + box.right) / 2
        base = min(bases, key=lambda each: abs((each[1].left + each[1].right) / 2 - middle))
        base[0] = base[0].replace("\u0131", "i") + mark
    units = [unit for unit, _box in bases] or list(letters)
    if bases and is_right_to_left(letters):
        units = logical([unit for unit, _box in sorted(bases, key=lambda each: each[1].left)], True)
    text = _PRESENTATION.sub(lambda form: unicodedata.normalize("NFKC", form[0]), "".join(units))
    return unicodedata.normalize("NFC", text)
