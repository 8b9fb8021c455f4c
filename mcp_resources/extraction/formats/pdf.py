"""PDF files: a section for each page."""

import re
import unicodedata
from collections import Counter

import pypdfium2 as pdfium

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import page_text
from mcp_resources.extraction.formats.omissions import Omissions
from mcp_resources.extraction.formats.pdf_page import Page
from mcp_resources.extraction.formats.pdf_text import TextReader
from mcp_resources.extraction.values import Extraction, Job, Section, Unreadable

_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


def read(job: Job) -> Extraction:
    try:
        document = pdfium.PdfDocument(job.data)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Unreadable(formats.ENCRYPTED) from None
        raise
    with document:
        return _read(job, document)


def _read(job: Job, document: pdfium.PdfDocument) -> Extraction:
    formats.check_pages(job, len(document))
    document.init_forms()
    found, length, size = Extraction(pages=len(document)), 0, 0
    reader, texts = TextReader(job, omissions := Omissions()), []
    uncaptioned: Counter[bytes] = Counter()
    for number in range(1, len(document) + 1):
        try:
            page = document[number - 1]
        except pdfium.PdfiumError:
            texts.append(omissions.unread(f"page {number}, which is damaged"))
            continue
        text = page.get_textpage()
        # This comes first, since it refuses an image that is too large to draw.
        figures = Page(job, page, number) if job.figures else None
        texts.append(reader.read(page, text, number))
        formats.check_length(job, length := length + len(texts[-1]))
        for picture, captioned in figures.pictures(text, reader.hidden) if figures else ():
            found.pictures.append(picture._replace(caption=_readable(picture.caption)))
            uncaptioned[picture.data] += not captioned
            if (size := size + len(picture.data)) > job.max_unpacked_bytes:
                limit = job.max_unpacked_bytes
                raise Unreadable(f"The figures take more than the limit of {limit:,} bytes.")
        page.close()
    if not reader.has_text:
        raise Unreadable(f"The file has no text. {reader.obstacle}".strip())
    for index in range(document.count_attachments()):
        name = document.get_attachment(index).get_name()
        texts[-1] += "\n\n" + omissions.unread(f"the attached file {name}")
    if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
        texts[-1] += "\n\n" + omissions.unread("the form, which only Adobe's programs show (XFA)")
    found.sections = [Section(text, n) for n, text in enumerate(page_text.mend_hyphens(texts), 1)]
    # What comes back on page after page is a logo.
    found.pictures = [each for each in found.pictures if uncaptioned[each.data] < 3]
    return omissions.record(found)


def _readable(text: str) -> str:
    # pdfium marks a hyphen that broke a word over two lines.
    return re.sub("[\x02\ufffe] ?", "", text).translate(_LIGATURES)
