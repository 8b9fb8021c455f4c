"""What an operator has to know about an uploaded file: its text, and what that leaves out."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from mcp_resources.admin.base import ActionAdmin
from mcp_resources.admin.entries.preview_rendering import MAX_CHARACTERS
from mcp_resources.catalogue import text_rendering
from mcp_resources.core import conf, media
from mcp_resources.core.exceptions import AmbiguousEncoding, ReadError
from mcp_resources.db import uploads
from mcp_resources.extraction import extractor, formats
from mcp_resources.extraction.values import Extraction, Section, Unreadable
from mcp_resources.handlers import registry
from mcp_resources.handlers.content import Content
from mcp_resources.models import Entry

# How long a form, or the saving of many files, waits to learn what is hidden in them.
INSPECTION_SECONDS = 5
MAX_WARNINGS = 20


@dataclass(frozen=True)
class StoredFile:
    """The file that an entry's draft serves."""

    sha256: str
    mime_type: str | None
    name: str

    @classmethod
    def of(cls, entry: Entry) -> Self | None:
        """None if the entry's content is not one uploaded file."""
        handler = registry.find(entry.type)
        if not (entry.upload_id and handler and handler.content_field):
            return None
        guess = media.guess_mime_type(entry.address) or media.guess_mime_type(entry.name)
        return cls(entry.upload_id, entry.mime_type or guess, entry.address)

    @property
    def format(self) -> str | None:
        """The extractor's name for its format."""
        return formats.identify(self.name, self.mime_type)

    @cached_property
    def data(self) -> bytes:
        """Its bytes. Raises ``ReadError`` if the storage has lost them."""
        return uploads.load(self.sha256)

    def ambiguity(self) -> AmbiguousEncoding | None:
        """Why it is not served as text, if it is text."""
        try:
            if self.format in ("text", "html"):
                media.read_text(self.data, media.charset(self.mime_type))
        except ReadError as error:
            return error if isinstance(error, AmbiguousEncoding) else None
        return None

    def hidden_warning(self) -> str:
        """A sentence about what clients find in the file that its reader would not see."""
        if self.format not in formats.MARKDOWN:
            return ""
        try:
            hidden = _hidden(self.sha256, self.name, self.mime_type, extractor.stamp())
        except ReadError:
            return ""  # The file is lost, and the form says so.
        if hidden is None:
            return _("It could not be checked for hidden content. Its Text tab may say why.")
        message = _("The file has hidden content: %s. Clients that read the file itself get it.")
        return message % ", ".join(hidden) if hidden else ""

    def extraction(self) -> Extraction:
        """What ``fetch`` and search make of it. Raises ``ReadError``."""
        timeout = conf.current().READ_TIMEOUT
        if self.format == "html" and not text_rendering.is_converted(self.name, self.mime_type):
            source = text_rendering.of(Content(self.data, mime_type=self.mime_type), self.name)
            return Extraction([Section(source or "")])
        return extractor.extract(
            self.data, self.name, self.mime_type, figures=False, timeout=timeout
        )


@lru_cache(256)
def _hidden(sha256: str, name: str, mime_type: str | None, stamp: str) -> list[str] | None:
    try:
        return extractor.extract(
            uploads.load(sha256),
            name,
            mime_type,
            figures=False,
            ocr=False,
            timeout=INSPECTION_SECONDS,
        ).hidden
    except Unreadable:
        return None


def warn(model_admin: ActionAdmin, request: HttpRequest, entries: Iterable[Entry]) -> list[Entry]:
    """Tell what is hidden or ambiguous in files just saved. Returns the ambiguous entries."""
    warnings, ambiguous, unchecked = [], [], 0
    deadline = time.monotonic() + INSPECTION_SECONDS
    for entry in entries:
        if (file := StoredFile.of(entry)) is None:
            continue
        if error := file.ambiguity():
            ambiguous.append(entry)
            warnings.append((entry, f"{error.cause} {_('Choose its encoding in its form.')}"))
        elif time.monotonic() > deadline:
            unchecked += file.format in formats.MARKDOWN
        elif warning := file.hidden_warning():
            warnings.append((entry, warning))
    for entry, warning in warnings[:MAX_WARNINGS]:
        url = model_admin.url("change", entry.pk)
        messages.warning(
            request, format_html('<a href="{}">{}</a>: {}', url, entry.address, warning)
        )
    if more := unchecked + len(warnings[MAX_WARNINGS:]):
        message = _("More files may need a look (%d). The form of each says what it needs.")
        messages.warning(request, message % more)
    return ambiguous


def text_page(model_admin: ActionAdmin, request: HttpRequest, entry: Entry) -> HttpResponse:
    """The text of the draft's file, with the parts that were not read or are hidden."""
    if (file := StoredFile.of(entry)) is None:
        raise Http404
    found, failure = Extraction(), ""
    try:
        found = file.extraction()
    except ReadError as error:
        failure = str(error)
    return model_admin.render(
        request,
        "entry_text.html",
        title=_("Text"),
        original=entry,
        failure=failure,
        found=found,
        text=found.text[:MAX_CHARACTERS],
        is_cut=len(found.text) > MAX_CHARACTERS,
    )
