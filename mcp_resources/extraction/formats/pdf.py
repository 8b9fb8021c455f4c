"""PDF files: a section for each page."""

import re
import unicodedata
from collections import Counter

import pypdfium2 as pdfium

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats.pdf_page import Page
from mcp_resources.extraction.values import Extraction, Job, Section, Unreadable

_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


def read(job: Job) -> Extraction:
    try:
        document = pdfium.PdfDocument(job.data)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Unreadable("The file is encrypted. Save a copy with no password.") from None
        raise
    formats.check_pages(job, len(document))
    found, length, size = Extraction(pages=len(document)), 0, 0
    uncaptioned: Counter[bytes] = Counter()
    for number, page in enumerate(document, 1):
        text = page.get_textpage()
        found.sections.append(Section(_readable(text.get_text_range()), number))
        formats.check_length(job, length := length + len(found.sections[-1].text))
        for picture, captioned in Page(job, page, number).pictures(text) if job.figures else ():
            found.pictures.append(picture._replace(caption=_readable(picture.caption)))
            uncaptioned[picture.data] += not captioned
            if (size := size + len(picture.data)) > job.max_unpacked_bytes:
                limit = job.max_unpacked_bytes
                raise Unreadable(f"The figures take more than the limit of {limit:,} bytes.")
        page.close()
    if not found.text.strip():
        raise Unreadable("The file has no text. If it is a scan, run it through OCR first.")
    # What comes back on page after page is a logo.
    found.pictures = [each for each in found.pictures if uncaptioned[each.data] < 3]
    return found


def _readable(text: str) -> str:
    # pdfium marks a hyphen that broke a word over two lines.
    return re.sub("[\x02\ufffe] ?", "", text).translate(_LIGATURES)
