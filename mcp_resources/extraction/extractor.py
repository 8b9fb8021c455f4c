"""Extract a file's text and figures.

Every format but plain text is read in a process of its own. pdfium is not thread-safe, a parser
would hold the server's GIL, and only a process can be stopped at a timeout or crash harmlessly.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading

from mcp_resources.core import conf
from mcp_resources.extraction import formats
from mcp_resources.extraction.values import Extraction, Job, Unreadable

logger = logging.getLogger(__name__)

_processes = threading.BoundedSemaphore(max(os.cpu_count() or 1, 2))


def extract_text(
    data: bytes, name: str, mime_type: str | None = None, *, timeout: float | None = None
) -> str:
    """The text of a PDF, DOCX, XLSX, PPTX, HTML or text file. Raises ``Unreadable``."""
    if formats.identify(name, mime_type) == "image":
        raise Unreadable("The file is an image, which has no text.")
    return extract(data, name, mime_type, figures=False, timeout=timeout).text


def extract(
    data: bytes,
    name: str,
    mime_type: str | None = None,
    *,
    figures: bool = True,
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
    )
    format = formats.identify(name, mime_type) or "text"
    if format == "text":
        return formats.read(format, job)
    with _processes:
        return _read_in_subprocess(format, job, timeout or settings.INDEX_TIMEOUT)


def check_size(size: int) -> None:
    """Refuse a document of this many bytes if it is over the limit, before reading it."""
    if size > (limit := conf.current().MAX_DOCUMENT_BYTES):
        raise Unreadable(f"The file is larger than the limit of {limit:,} bytes.")


def _read_in_subprocess(format: str, job: Job, timeout: float) -> Extraction:
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", formats.__name__],
            input=pickle.dumps((format, job, timeout)),
            capture_output=True,
            timeout=timeout,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            # Ctrl-C at the server must not look like a file that crashed its reader.
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"The file was not read within {timeout:g} seconds.") from None
    if process.returncode == -signal.SIGTERM:
        raise InterruptedError("The reader was stopped, which is no fault of the file.")
    if process.returncode:
        logger.error("Reading %r crashed: %s", job.name, process.stderr.decode(errors="replace"))
        raise Unreadable("The file crashed its reader. The server's log has the details.")
    result: Extraction | Unreadable = pickle.loads(process.stdout)
    if isinstance(result, Unreadable):
        raise result
    return result
