"""PDF files: a section for each page."""

import pypdfium2 as pdfium

from mcp_resources.knowledge import formats
from mcp_resources.knowledge.values import Extraction, Job, Section, Unreadable

_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def read(job: Job) -> Extraction:
    try:
        document = pdfium.PdfDocument(job.data)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Unreadable("The file is encrypted. Save a copy with no password.") from None
        raise
    formats.check_pages(job, len(document))
    found, length = Extraction(pages=len(document)), 0
    for number, page in enumerate(document, 1):
        text = page.get_textpage().get_text_range()
        formats.check_length(job, length := length + len(text))
        found.sections.append(Section(text, number))
        page.close()
    if not length or not found.text.strip():
        raise Unreadable("The file has no text. If it is a scan, run it through OCR first.")
    return found
