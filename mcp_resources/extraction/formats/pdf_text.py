"""The text that a page of a PDF shows: from its glyphs or, if it is a scan, by OCR."""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import Any

import pypdfium2 as pdfium
from PIL import Image

from mcp_resources.extraction.formats import ocr, page_text, pdf_doubts, pdf_marks, pdf_ticks
from mcp_resources.extraction.formats.boxes import Box
from mcp_resources.extraction.formats.omissions import HIDDEN_TEXT, Omissions
from mcp_resources.extraction.formats.pdf_glyphs import Glyphs, Word
from mcp_resources.extraction.values import Job, Unreadable

# The page is drawn this large to see which words show. Levels of grey this close look the same.
PROOF_SIDE = 900
SAME_GREY = 6
# A page that has fewer glyphs, and is mostly image, is a scan with a stamp or a page number.
FEWEST_GLYPHS = 100
MOST_UNMAPPED = 0.3
# More curves than this on a page with no glyphs may be letters that were turned into outlines.
FEWEST_CURVES = 100
# A scan is read afresh if this share of the words that came with it have signs amid their letters.
MOST_MISREAD = 0.02
_MISREAD = re.compile(r"[A-Za-z][^\w\s'\u2019.,/@-]+[a-z]")


class TextReader:
    """Reads the pages of one document, and remembers what it could not read."""

    def __init__(self, job: Job, omissions: Omissions) -> None:
        self.job, self.omissions = job, omissions
        self.has_text = False
        self.obstacle = ""
        # Where the last page has words that do not show.
        self.hidden: list[Box] = []
        self._sizes: Counter[int] = Counter()

    def read(self, page: Any, text: Any, number: int) -> str:
        """One page as Markdown."""
        glyphs = Glyphs(text)
        drawing, proof = pdf_marks.Drawing(page, glyphs.angle), _Proof(page)
        garbled = glyphs.unmapped.total() > MOST_UNMAPPED * glyphs.count
        # Old fonts often have no map to Unicode, and yet use the codes of ASCII.
        trusted = garbled and len({*"etaoin"} & dict(glyphs.unmapped.most_common(9)).keys()) > 3
        words = self._shown(glyphs.words(trusted), proof, drawing.images)
        runs = [word.run for word in words]
        pictured = sum(box.area for box in drawing.images) / max(proof.bounds.area, 1)
        drawn = bool(drawing.images) or drawing.curves > FEWEST_CURVES
        scanned = (pictured > 0.5 and glyphs.count < FEWEST_GLYPHS) or (drawn and not words)
        layered = sum(word.invisible for word in words) > len(words) / 2
        notes = []
        if layered and sum(bool(_MISREAD.search(run.text)) for run in runs) > MOST_MISREAD * len(
            runs
        ):
            with suppress(Unreadable):
                if recognised := self._recognised(page):
                    return recognised
        if garbled or (scanned and not proof.is_blank()):
            try:
                if recognised := self._recognised(page):
                    return recognised
                if not words:
                    return self.omissions.unread(f"page {number}, a picture with no text")
            except Unreadable as error:
                self.obstacle = reason = str(error)
                what = "whose fonts do not name their letters" if garbled else "which is a picture"
                notes.append(self.omissions.unread(f"page {number}, {what}. {reason.rstrip('.')}"))
                runs = runs if trusted or not garbled else []
        elif layered:
            sentence = "The text of the scanned pages is the file's own OCR, and may have mistakes."
            notes.append(self.omissions.caution(sentence))
        else:
            notes += map(self.omissions.caution, pdf_doubts.cautions(runs, number))
        for run in runs:
            self._sizes[round(run.size)] += len(run.text)
        runs += pdf_marks.annotations(page, glyphs.angle, runs.copy(), self.omissions)
        self.has_text |= bool(runs)
        ticks = list(pdf_ticks.find(drawing.squares, glyphs.angle, runs, proof.crop))
        rules = [e for e in drawing.rules if not any(_is_within(e, tick.box) for tick in ticks)]
        by_size = self._sizes and not layered
        body_size = self._sizes.most_common(1)[0][0] if by_size else None
        return "\n\n".join([page_text.write(ticks + runs, rules, body_size), *notes])

    def _shown(self, words: list[Word], proof: "_Proof", images: list[Box]) -> list[Word]:
        """The words that are not invisible, covered, off the page or in the colour of the paper."""
        shown, hiding, self.hidden = [], False, []
        places: set[tuple[str, int, int]] = set()
        for word in words:
            if word.core.gap(proof.bounds) > 0:
                hidden = True
            elif word.invisible:
                # Invisible words over a scan are what OCR read from it.
                hidden = not any(image.gap(word.core) < 0 for image in images)
            elif any(map(str.isalnum, word.run.text)):
                hidden = word.renders and proof.is_blank(word.core)
            else:
                hidden = hiding and proof.is_blank(word.core)
            self.omissions.hide(HIDDEN_TEXT, hidden and not hiding)
            hiding = hidden
            self.hidden += [word.core] * hidden
            # A shadow, or a second stroke that emboldens, repeats a word in its place.
            x, y = round(word.run.box.left), round(word.run.baseline)
            near = ((word.run.text, x + i, y + j) for i in (-1, 0, 1) for j in (-1, 0, 1))
            if not hidden and places.isdisjoint(near):
                shown.append(word)
                places.add((word.run.text, x, y))
        return shown

    def _recognised(self, page: Any) -> str:
        ocr.check_available(self.job)
        scale = min(ocr.LONGEST_SIDE / max(page.get_size()), 4)
        text = ocr.read(page.render(scale, draw_annots=False).to_pil(), scale)
        self.has_text |= bool(text)
        return text


def _is_within(rule: Box, box: Box) -> bool:
    return box.join(rule) == box


class _Proof:
    """The page as it is drawn."""

    def __init__(self, page: Any) -> None:
        self.page, self.bounds = page, Box(*page.get_bbox())
        self.scale = PROOF_SIDE / max(self.bounds.width, self.bounds.height, 1)

    @cached_property
    def pixels(self) -> Image.Image:
        bitmap: pdfium.PdfBitmap = self.page.render(
            self.scale,
            rotation=-self.page.get_rotation() % 360,
            draw_annots=False,
            may_draw_forms=False,
        )
        image: Image.Image = bitmap.to_pil()
        return image

    def crop(self, box: Box) -> Image.Image | None:
        """A part of the page, unless it is too small to judge."""
        left, right = ((x - self.bounds.left) * self.scale for x in (box.left, box.right))
        top, bottom = ((self.bounds.bottom - y) * self.scale for y in (box.bottom, box.top))
        corners = (max(int(left), 0), max(int(top), 0))
        ends = (min(int(right) + 1, self.pixels.width), min(int(bottom) + 1, self.pixels.height))
        if ends[0] - corners[0] < 2 or ends[1] - corners[1] < 2:
            return None
        return self.pixels.crop((*corners, *ends))

    def is_blank(self, box: Box | None = None) -> bool:
        """Whether a part of the page, or all of it, is of one colour."""
        if (part := self.crop(box) if box else self.pixels) is None:
            return False
        extremes: Any = part.getextrema()
        return all(high - low <= SAME_GREY for low, high in extremes)
