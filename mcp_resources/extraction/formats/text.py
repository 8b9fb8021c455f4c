"""Markdown and plain text."""

from mcp_resources.core import media
from mcp_resources.extraction.values import Extraction, Job, Section, Unreadable


def read(job: Job) -> Extraction:
    return Extraction([Section(decode(job.data))])


def decode(data: bytes) -> str:
    """The text of a file that has to be text."""
    if (text := media.decode_text(data)) is None:
        raise Unreadable("The file is not text, nor a PDF, DOCX, XLSX, PPTX or image file.")
    return text
