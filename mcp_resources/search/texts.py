"""Content as the index is given it: every word stays at the offset that ``fetch`` has it at."""

import re
from contextlib import suppress
from typing import NamedTuple

import orjson

from mcp_resources.core import encodings, media

_HTML = ("text/html", "application/xhtml")
_MEDIA = ("image/", "audio/", "video/")

# A string, perhaps a key, or the brackets between strings. An open string ends with the text.
_JSON_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)("|\\?\Z)(:?)|[\[\]{}]+', re.DOTALL)
_COLOUR_CODE = re.compile(encodings.COLOUR_CODE)
_SHORT_ESCAPE = re.compile(r"\\([^u])")
_ESCAPED_WORD = re.compile(r"(?<!\w)\w*+(?:\\u[0-9a-fA-F]{4}\w*+)+")
_CONTROLS = {"n": "\n", "r": " ", "t": " ", "b": " ", "f": " "}
_TAG = re.compile(r"(?i)</[a-z][a-z0-9]*>|<(?:br|p|img|hr|li|embed)[\s/>]")
_NOT_A_TAG = str.maketrans("<>", "\u2039\u203a")


class Text(NamedTuple):
    """The fields of the same names in an ``engine.Item``."""

    text: str = ""
    markup: bool = False


def has_no_text(mime_type: str | None) -> bool:
    """Whether content of this type is a picture, a sound or a film, and so not worth reading."""
    return media.base_mime_type(mime_type).startswith(_MEDIA)


def searchable(text: str, mime_type: str | None) -> Text:
    """A text of this MIME type. JSON counts as its values, and HTML in a value as its text."""
    text, kind = text.replace("\0", " "), media.base_mime_type(mime_type)
    # A colour code ends in a letter, which would pass for the start of the next word.
    text = _COLOUR_CODE.sub(lambda code: " " * len(code[0]), text)
    if not kind.endswith(("/json", "+json")):
        return Text(text, kind.startswith(_HTML))
    markup = _TAG.search(text) is not None

    def plain(token: re.Match[str]) -> str:
        value, quote, colon = token.groups()
        if value is None:
            return " " * len(token[0])
        value = _unescaped(value)
        if markup and not _TAG.search(value):
            # Or "a < b" would open a tag, which would swallow the words that follow.
            value = value.translate(_NOT_A_TAG)
        return f" {value}{colon}{' ' * len(quote)}"

    return Text(_JSON_TOKEN.sub(plain, text), markup)


def _unescaped(value: str) -> str:
    """A JSON string's characters, padded to the length that it has with its escapes."""
    if "\\" not in value:
        return value
    value = _SHORT_ESCAPE.sub(lambda escape: " " + _CONTROLS.get(escape[1], escape[1]), value)
    return _ESCAPED_WORD.sub(_decoded, value) if "\\u" in value else value


def _decoded(word: re.Match[str]) -> str:
    with suppress(orjson.JSONDecodeError):
        return str(orjson.loads(f'"{word[0]}"')).replace("\0", " ").ljust(len(word[0]))
    return word[0]
