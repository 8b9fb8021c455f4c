"""The words in a picture of a page, by the extra ``ocr``. Its models come in its package."""

import time
from functools import cache
from importlib.util import find_spec
from typing import Any

from PIL import Image

from mcp_resources.extraction.formats import page_text
from mcp_resources.extraction.formats.boxes import Box
from mcp_resources.extraction.formats.page_runs import Run
from mcp_resources.extraction.values import Job, Unreadable

LONGEST_SIDE = 2000
# A line that the model is less sure of is marked, and a page with many is in another script.
SURE = 0.8
MOST_UNSURE = 0.3

INSTALL = 'Install "django-mcp-resources[ocr]" to read scans.'


def is_installed() -> bool:
    """Whether scans can be read."""
    return find_spec("rapidocr") is not None


def check_available(job: Job) -> None:
    """Raise ``Unreadable`` with the reason if this job can have no more pages recognised."""
    if not is_installed():
        raise Unreadable(INSTALL)
    if time.monotonic() > job.ocr_until:
        raise Unreadable("There was no time left for OCR.")


def read(pixels: Image.Image, scale: float) -> str:
    """A page as Markdown, at ``scale`` pixels to the point. Raises ``Unreadable`` if illegible."""
    pixels = pixels.convert("RGB")
    if pixels.getcolors(1):
        return ""
    lines = _lines(pixels)
    if sum(box.height > 1.5 * box.width for box, _text, _score in lines) > len(lines) / 2:
        lines = _lines(pixels := pixels.rotate(90, expand=True))
    if _unsure(lines) > MOST_UNSURE:
        lines = _lines(pixels := pixels.rotate(180))
    if _unsure(lines) > MOST_UNSURE:
        raise Unreadable("OCR could not make out its words.")
    runs = []
    for order, (box, text, score) in enumerate(lines):
        # The model leaves a margin around each line.
        margin = min(box.height, box.width) / 5
        box = Box(
            *(e / scale for e in (box.left + margin, box.top, box.right - margin, box.bottom))
        )
        text = text if score >= SURE else "[illegible]"
        runs.append(Run(box, text, box.bottom - box.height / 4, 0.8 * box.height, order))
    return f"[Read by OCR.]\n\n{page_text.write(runs, _rules(pixels, scale))}" if runs else ""


def _rules(pixels: Image.Image, scale: float) -> list[Box]:
    """The long, thin, straight lines, which may be those of a table."""
    import cv2
    import numpy

    grey = numpy.asarray(pixels.convert("L"))
    ink = cv2.adaptiveThreshold(
        grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 15, 20
    )
    length, rules = max(pixels.size) // 40 + 1, []
    for shape in ((1, length), (length, 1)):
        lines = cv2.morphologyEx(ink, cv2.MORPH_OPEN, numpy.ones(shape, numpy.uint8))
        for x, y, width, height, _area in cv2.connectedComponentsWithStats(lines)[2][1:].tolist():
            if 8 * min(width, height) < max(width, height):
                rules.append(Box(*(side / scale for side in (x, y, x + width, y + height))))
    return rules


def _unsure(lines: list[tuple[Box, str, float]]) -> float:
    total = sum(box.area for box, _text, _score in lines)
    return sum(box.area for box, _text, score in lines if score < SURE) / (total or 1)


def _lines(pixels: Image.Image) -> list[tuple[Box, str, float]]:
    result = _engine()(pixels)
    if not getattr(result, "txts", None):
        return []
    lines = []
    for corners, text, score in zip(result.boxes, result.txts, result.scores, strict=True):
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        lines.append((Box(left, top, right, bottom), text.strip(), float(score)))
    return [line for line in lines if line[1] or line[0].width > 4 * line[0].height]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.text_score": 0,
            # It turns single lines over, often wrongly. Whole pages are turned above.
            "Global.use_cls": False,
            "EngineConfig.onnxruntime.intra_op_num_threads": 2,
        }
    )
