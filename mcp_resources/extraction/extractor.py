"""Extract a file's text and figures. Every format but plain text is read in a child process."""

import math
from pathlib import PurePosixPath

from mcp_resources.core import conf, media
from mcp_resources.extraction import formats, processes
from mcp_resources.extraction.values import EXTRACTOR_VERSION, Extraction, Job, Unreadable


def extract_text(
    data: bytes, name: str, mime_type: str | None = None, *, timeout: float | None = None
) -> str:
    """The text of a document or a text file. Raises ``Unreadable``."""
    if formats.identify(name, mime_type) == "image":
        raise Unreadable("The file is an image, which has no text.")
    return extract(data, name, mime_type, figures=False, timeout=timeout).text


def extract(
    data: bytes,
    name: str,
    mime_type: str | None = None,
    *,
    encoding: str = "",
    figures: bool = True,
    ocr: bool = True,
    timeout: float | None = None,
) -> Extraction:
    """A file's text by page, with its figures and charts. It blocks. Raises ``Unreadable``."""
    settings = conf.current()
    check_size(len(data))
    job = Job(
        data,
        name,
        figures,
        settings.MAX_DOCUMENT_PAGES,
        settings.MAX_IMAGE_PIXELS,
        settings.MAX_UNPACKED_BYTES,
        settings.MAX_CONTENT_BYTES,
        ocr_until=math.inf if ocr else 0,
        encoding=media.charset(mime_type) or encoding,
        site_encodings=tuple(settings.TEXT_ENCODINGS),
    )
    format = formats.identify(name, mime_type) or "text"
    if format == "text":
        return formats.read(format, job)
    timeout = timeout or settings.INDEX_TIMEOUT
    return processes.read(format, job, timeout, settings.MAX_EXTRACTION_MEMORY)


def stamp() -> str:
    """How this process reads files. What was stored under another stamp is extracted again."""
    return ",".join([f"v{EXTRACTOR_VERSION}", *conf.current().TEXT_ENCODINGS])


def reason_to_skip(name: str) -> str | None:
    """Why a file of a folder is no document, if its name says so."""
    path = PurePosixPath(name)
    if path.name.startswith("~$"):
        return "It is the lock file of a document that is open in Office."
    if formats.identify(name) is None:
        return f"It is of no known format ({path.suffix or 'no extension'})."
    return None


def check_size(size: int) -> None:
    """Refuse a document of this many bytes if it is over the limit, before reading it."""
    if size > (limit := conf.current().MAX_DOCUMENT_BYTES):
        raise Unreadable(f"The file is larger than the limit of {limit:,} bytes.")
