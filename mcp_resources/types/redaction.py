"""Keep a connection's secret out of what its server sends back, in the usual encodings."""

import base64
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from html.entities import html5
from typing import Any

import orjson
from django.views.decorators.debug import sensitive_variables

from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.content import Content
from mcp_resources.types.connections import Endpoint

MARK = "…[redacted]"

# Short strings occur in content by chance. So very short secrets are not redacted, and short
# ones only where they are whole words.
_SHORTEST, _SHORTEST_IN_A_WORD = 4, 8
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))"
_PLAIN_WORD = re.compile("[A-Z]?[a-z]{1,14}")
# MIME and PEM break base64 into lines, whose ends JSON may then escape.
_LINE_END = r"(?:\r?\n|(?:\\r)?\\n)?"
_JSON_STRING_OR_NUMBER = re.compile(r'"(?:[^"\\]++|\\.)*+"|(-?\d[\d.eE+-]*+)')


class Redactor:
    """Finds and replaces one connection's secret."""

    @sensitive_variables()
    def __init__(self, endpoint: Endpoint | None) -> None:
        secrets = {each for each in _secrets(endpoint) if len(each) >= _SHORTEST}
        encoded = {each for secret in secrets for each in _in_base64(secret)}
        spellings = encoded | {each for secret in secrets for each in _spellings(secret)}
        self._may_be_number = any(re.fullmatch(r"-?[\d.]+", each) for each in secrets)
        # Escaping leaves letters and digits alone, so a quick search for them rules most text out.
        self._patterns = [
            (
                max(re.findall("[A-Za-z0-9]*", each), key=len),
                _pattern(each, _LINE_END if each in encoded else ""),
            )
            for each in sorted(spellings, key=lambda each: (-len(each), each))
            if len(each) >= _SHORTEST
        ]

    def finds(self, text: str) -> bool:
        """Whether text holds the secret."""
        return any(re.search(pattern, text) for pattern in self._candidates(text))

    def text(self, text: str) -> str:
        """The text with each occurrence of the secret replaced by a marker."""
        if self._may_be_number and self.finds(text) and _is_json(text):
            # A bare marker in a number's place would not be JSON.
            text = _JSON_STRING_OR_NUMBER.sub(
                lambda found: f'"{MARK}"' if self.finds(found[1] or "") else found[0], text
            )
        for pattern in self._candidates(text):
            text = re.sub(pattern, MARK, text)
        return text

    def json(self, value: Any) -> Any:
        """A parsed JSON value with its strings and keys redacted."""
        whole = orjson.dumps(value).decode()
        return self._walk(value) if self._candidates(whole) else value

    def content(self, content: Content) -> Content:
        """Redacted content. A blob that holds the secret is refused: a mark would corrupt it."""
        if not self._patterns:
            return content
        data, mime_type = content.data, content.mime_type
        if isinstance(data, str):
            data = self.text(data)
        # Without its zero bytes, ASCII in UTF-16 is found too.
        elif self.finds(data.replace(b"\0", b"").decode("latin-1")):
            raise ReadError("The server's reply holds the connection's secret, so it is withheld.")
        return replace(
            content,
            data=data,
            mime_type=None if self.finds(mime_type or "") else mime_type,
            uri=self.json(content.uri),
            meta=self.json(content.meta),
        )

    def _candidates(self, text: str) -> list[str]:
        if not self._patterns:
            return []
        joined = text
        for line_end in ("\r", "\n", "\\r", "\\n"):
            joined = joined.replace(line_end, "")
        return [pattern for run, pattern in self._patterns if run in text or run in joined]

    def _walk(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._walk(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._walk, value))
        if isinstance(value, str):
            return self.text(value)
        return MARK if type(value) is int and self.finds(str(value)) else value


@lru_cache(256)
def redactor(endpoint: Endpoint | None) -> Redactor:
    """The redactor for a connection. With no connection or no secret, it changes nothing."""
    return Redactor(endpoint)


def _is_json(text: str) -> bool:
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return False
    return True


def _secrets(endpoint: Endpoint | None) -> Iterator[str]:
    if endpoint is None or not endpoint.secret:
        return
    yield endpoint.secret
    if endpoint.auth == "password":
        yield f"{endpoint.username}:{endpoint.secret}"
    else:
        # A server may repeat only the key of "Token KEY", "id:KEY" or "session=KEY; theme=dark".
        words = endpoint.secret.split(" ")
        credentials = words[1:] if len(words) == 2 else []
        parts = re.findall(rf'[^\s;,:="]{{{_SHORTEST_IN_A_WORD},}}+(?!=[^=;])', endpoint.secret)
        values = re.findall(rf'="?([^\s;,"]{{{_SHORTEST_IN_A_WORD},}})', endpoint.secret)
        yield from (
            each for each in credentials + parts + values if not _PLAIN_WORD.fullmatch(each)
        )


def _spellings(secret: str) -> Iterator[str]:
    data = secret.encode()
    yield from (secret, secret.lower(), secret.upper(), data.decode("latin-1"))
    yield from (data.hex(), data.hex().upper())
    for form in ("%{:02x}", "%{:02X}"):
        yield "".join(map(form.format, data))
    for form in ("\\u{:04x}", "\\u{:04X}", "&#{};", "&#x{:x};", "&#x{:X};"):
        yield "".join(form.format(ord(character)) for character in secret)


def _in_base64(secret: str) -> Iterator[str]:
    data = secret.encode()
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield from (encode(data).decode(), encode(data).decode().rstrip("="))
        # Inside longer base64 it can start at three offsets, and shares its first and last digits.
        for offset in range(3):
            first, last = (offset * 8 + 5) // 6, (offset + len(data)) * 8 // 6
            yield encode(bytes(offset) + data).decode()[first:last]


def _pattern(spelling: str, between: str) -> str:
    pattern = between.join(map(_character, spelling))
    is_short = len(spelling) < _SHORTEST_IN_A_WORD
    return f"{_WORD_START}{pattern}(?![A-Za-z0-9])" if is_short else pattern


@lru_cache(1024)
def _character(character: str) -> str:
    """A pattern for a character, as itself or as a URL, JSON or HTML escapes it, even twice."""
    if character.isascii() and character.isalnum():
        return character
    code, units = ord(character), character.encode("utf-16-be").hex(" ", 2).split()
    names = [name for name, text in html5.items() if text == character and name.endswith(";")]
    forms = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        rf"\\{{1,4}}x{code:02x}",
        f"&(?:amp;)?(?:{'|'.join([f'#0*{code};', f'#x0*{code:x};', *names])})",
        rf"\\{{0,3}}{re.escape(character)}",
        *[r"\+"] * (character == " "),
    ]
    return f"(?i:{'|'.join(forms)})"
