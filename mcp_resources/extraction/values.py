"""The inputs and results of extraction. Like ``formats``, this module imports no Django."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_resources.core.exceptions import ReadError

# Raised whenever a file would now be read differently, so that what was stored is extracted again.
EXTRACTOR_VERSION = 2


class Unreadable(ReadError):
    """A file is broken, encrypted, past a limit or of an unknown format. The message says which."""


class Job(NamedTuple):
    """A file to read, and the limits that it is held to."""

    data: bytes
    name: str
    figures: bool
    max_pages: int
    max_pixels: int
    max_unpacked_bytes: int
    max_characters: int
    # The ``time.monotonic()`` after which no more pages are given to OCR.
    ocr_until: float = 0
    # How many messages the file is attached within.
    depth: int = 0
    # The encoding that was named for a text file or a page, and the site's TEXT_ENCODINGS.
    encoding: str = ""
    site_encodings: tuple[str, ...] = ()


class Section(NamedTuple):
    """The text of a page, slide or sheet. ``page`` is None if the format has no pages."""

    text: str
    page: int | None = None


class Picture(NamedTuple):
    """An embedded image, or with ``drawn`` a vector chart that was rendered."""

    data: bytes
    mime_type: str
    caption: str
    page: int | None = None
    drawn: bool = False


@dataclass(slots=True)
class Extraction:
    """A document's text, pictures and number of pages, and what was left out of them.

    ``unread`` has a sentence for each part that could not be read, which the text repeats.
    ``hidden`` has a phrase for each kind of hidden content, such as "2 hidden rows". It is for
    operators alone.
    """

    sections: list[Section] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    pages: int | None = None
    unread: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """All of the text."""
        return "".join(section.text for section in self.sections)
