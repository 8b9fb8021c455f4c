"""One module per format, each with ``read(job)``. Their libraries are the ``knowledge`` extra."""

import re
from collections.abc import Iterable
from importlib import import_module

from mcp_resources.core import media
from mcp_resources.extraction.formats.notation import UNKNOWN
from mcp_resources.extraction.formats.omissions import Omissions
from mcp_resources.extraction.values import Extraction, Job, Section, Unreadable

CAPTION_LENGTH = 1000
# What a tag counts for against the limit on unpacked bytes.
TAG_BYTES = 128
ENCRYPTED = "The file is encrypted. Save a copy with no password."

_OFFICE = "application/vnd.openxmlformats-officedocument"
_MIME_TYPES = {
    "pdf": ["application/pdf"],
    "docx": [
        f"{_OFFICE}.wordprocessingml.document",
        f"{_OFFICE}.wordprocessingml.template",
        "application/vnd.ms-word.document.macroenabled.12",
    ],
    "xlsx": [
        f"{_OFFICE}.spreadsheetml.sheet",
        f"{_OFFICE}.spreadsheetml.template",
        "application/vnd.ms-excel.sheet.macroenabled.12",
    ],
    "pptx": [
        *(f"{_OFFICE}.presentationml.{kind}" for kind in ("presentation", "slideshow", "template")),
        "application/vnd.ms-powerpoint.presentation.macroenabled.12",
    ],
    "doc": ["application/msword"],
    "xls": ["application/vnd.ms-excel"],
    "ppt": ["application/vnd.ms-powerpoint"],
    "odf": [
        f"application/vnd.oasis.opendocument.{kind}"
        for kind in ("text", "spreadsheet", "presentation")
    ],
    "rtf": ["application/rtf", "text/rtf"],
    "epub": ["application/epub+zip"],
    "html": ["text/html", "application/xhtml+xml"],
    "eml": ["message/rfc822"],
    "msg": ["application/vnd.ms-outlook"],
    "ipynb": ["application/x-ipynb+json"],
    "image": [f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "bmp", "tiff")],
}
_FORMATS = {mime_type: format for format, each in _MIME_TYPES.items() for mime_type in each}
# The formats whose text is Markdown.
MARKDOWN = frozenset(_MIME_TYPES) - {"image"}
# No database stores NUL or a lone surrogate, and a byte order mark is not text.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff\ufeff\ufffe\uffff]")


def identify(name: str, mime_type: str | None = None) -> str | None:
    """The format that the MIME type stands for, or else the name. None if it is not known."""
    for each in filter(None, (mime_type, media.guess_mime_type(name))):
        if format := _FORMATS.get(media.base_mime_type(each)):
            return format
        if media.is_text(each):
            return "text"
    return None


def read(format: str, job: Job) -> Extraction:
    """Read a file on this thread, and tidy its text. Raises ``Unreadable``."""
    try:
        if format in MARKDOWN:
            format = import_module(f"{__name__}.signatures").true_format(format, job.data)
        found: Extraction = import_module(f"{__name__}.{format}").read(job)
    except (Unreadable, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise Unreadable(
            f"Reading this file needs the library {error.name}. "
            'Install "django-mcp-resources[knowledge]".'
        ) from None
    except Exception as error:
        # What a parser raises for a damaged file has no common base.
        reason = " ".join(_tidy(str(error)).split())[:200] or type(error).__name__
        raise Unreadable(f"The file is broken, or is no {format.upper()} file: {reason}") from None
    if format in MARKDOWN and not job.depth:
        _name_unknown_characters(found)
    found.sections = [
        Section(_tidy(text) if page is None else _tidy(text).strip() + "\n\n", page)
        for text, page in found.sections
        if page is None or text.strip()
    ]
    check_length(job, sum(len(section.text) for section in found.sections))
    found.pictures = [
        picture._replace(caption=" ".join(_tidy(picture.caption).split())[:CAPTION_LENGTH])
        for picture in found.pictures
    ]
    found.unread = [_tidy(sentence) for sentence in dict.fromkeys(found.unread)]
    return found


def join(parts: Iterable[Extraction], omissions: Omissions) -> Extraction:
    """Several parts as one document with no pages."""
    whole, texts = Extraction(), []
    for part in parts:
        texts.append(part.text.strip())
        whole.pictures += [picture._replace(page=None) for picture in part.pictures]
        whole.unread += part.unread
        whole.hidden += [phrase for phrase in part.hidden if phrase not in whole.hidden]
    whole.sections.append(Section("\n\n".join(filter(None, texts)) + "\n"))
    return omissions.record(whole)


def check_length(job: Job, characters: int) -> None:
    """Refuse a document whose text has grown past what a read could return."""
    if characters > job.max_characters:
        raise Unreadable(f"The text is longer than the limit of {job.max_characters:,} characters.")


def check_pages(job: Job, pages: int) -> None:
    """Refuse a document with too many pages, slides or sheets."""
    if pages > job.max_pages:
        raise Unreadable(f"The file has {pages:,} pages, and the limit is {job.max_pages:,}.")


def check_tags(job: Job, tags: int) -> None:
    """Refuse markup whose tree would not fit in memory: a tag of six bytes can take a thousand."""
    if tags > (limit := job.max_unpacked_bytes // TAG_BYTES):
        raise Unreadable(f"The file's markup has more than the limit of {limit:,} tags. Split it.")


def _name_unknown_characters(found: Extraction) -> None:
    omissions = Omissions()
    for index, (text, page) in enumerate(found.sections):
        if UNKNOWN in text:
            where = f" on page {page}" if page else ""
            words = omissions.unread(f"the characters{where} that are marked {UNKNOWN}")
            found.sections[index] = Section(f"{text.rstrip()}\n\n{words}\n", page)
    omissions.record(found)


def _tidy(text: str) -> str:
    return _UNSTORABLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
