"""Markdown and plain text."""

import re
from collections.abc import Sequence

from mcp_resources.core import encodings
from mcp_resources.core.exceptions import AmbiguousEncoding
from mcp_resources.extraction.values import Extraction, Job, Section, Unreadable


def read(job: Job) -> Extraction:
    text = decode(job.data, job.encoding, job.site_encodings)
    return Extraction([Section(re.sub(encodings.COLOUR_CODE, "", text))])


def decode(data: bytes, encoding: str = "", site_encodings: Sequence[str] = ()) -> str:
    """The text of a file that has to be text."""
    try:
        text = encodings.decode(data, encoding, site_encodings)
    except AmbiguousEncoding as error:
        raise Unreadable(str(error)) from None
    if text is None:
        raise Unreadable("The file is not text, nor a PDF, DOCX, XLSX, PPTX or image file.")
    return text
