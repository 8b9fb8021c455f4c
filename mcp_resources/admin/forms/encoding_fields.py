"""The fields that name the encoding of text files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from mcp_resources.admin.forms.fields import OneOf
from mcp_resources.core import conf, encodings

_NAMES = {
    "windows-1252": _("Western European"),
    "windows-1250": _("Central European"),
    "windows-1251": _("Cyrillic"),
    "windows-1253": _("Greek"),
    "windows-1254": _("Turkish"),
    "windows-1255": _("Hebrew"),
    "windows-1256": _("Arabic"),
    "windows-1257": _("Baltic"),
    "windows-1258": _("Vietnamese"),
    "windows-874": _("Thai"),
    "gb18030": _("Simplified Chinese"),
    "big5": _("Traditional Chinese"),
    "shift_jis": _("Japanese"),
    "euc-kr": _("Korean"),
    "iso-8859-2": _("Central European, Unix"),
    "koi8-r": _("Cyrillic, Unix"),
    "macintosh": _("Western European, Mac"),
    "cp850": _("Western European, DOS"),
}
_NOT_ASCII = re.compile("[^\x00-\x7f]+")
_EXCERPTS, _CONTEXT = 3, 15


class EncodingField(OneOf):
    """An optional choice of encoding for files that are yet to be seen."""

    def __init__(self) -> None:
        help_text = _("Of the text files that are not Unicode. If empty, it is detected.")
        super().__init__(_options(), label=_("Encoding"), help_text=help_text)
        self.show("")


class EncodingQuestion(forms.ChoiceField):
    """Asks which encoding a file is in, by showing how it reads in each."""

    def __init__(self, data: bytes) -> None:
        super().__init__(
            label=_("Which of these reads rightly?"),
            choices=list(_readings(data)),
            required=False,
            widget=forms.RadioSelect({"class": "mcp-options"}),
            help_text=_(
                "The file's encoding is ambiguous. Until you choose one and publish, clients get "
                "its bytes and no text. Or save the file as UTF-8, and upload it again."
            ),
        )


def _options() -> list[tuple[str, Any]]:
    return [(name, format_lazy("{} ({})", label, name)) for name, label in _NAMES.items()]


def _readings(data: bytes) -> Iterator[tuple[str, str]]:
    """The site's own encodings, and then the usual ones, if the file is valid in them."""
    options = {encodings.codec(name): (name, label) for name, label in _options()}
    listed = {encodings.codec(name): (name, name) for name in conf.current().TEXT_ENCODINGS}
    for codec, (name, label) in (listed | options).items():
        with suppress(UnicodeDecodeError):
            excerpts = " … ".join(islice(_excerpts(data.decode(codec or name)), _EXCERPTS))
            yield name, format_html("<bdi><code>{}</code></bdi> · {}", excerpts, label)


def _excerpts(text: str) -> Iterator[str]:
    """The places where encodings differ."""
    end = 0
    while found := _NOT_ASCII.search(text, end):
        start, end = max(found.start() - _CONTEXT, end), found.start() + _CONTEXT
        yield " ".join(text[start:end].split())
