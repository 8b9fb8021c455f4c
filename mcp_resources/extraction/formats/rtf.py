"""Rich Text Format."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mcp_resources.extraction.formats import converter, notation
from mcp_resources.extraction.formats.omissions import COMMENT, DELETION, HIDDEN_TEXT, Omissions
from mcp_resources.extraction.values import Extraction, Job

_TOKEN = re.compile(rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|(?:\\'[0-9a-fA-F]{2}|[^\\{}]+)+|\\.|[{}]", re.S)
_ESCAPE = re.compile(rb"\\'([0-9a-fA-F]{2})|\\(.)|[\r\n]")
_CHARACTERS = {b"u": "", b"tab": "\t", b"line": "\n", b"emdash": "\u2014", b"endash": "\u2013"}
_CHARACTERS |= {b"lquote": "\u2018", b"rquote": "\u2019", b"bullet": "\u2022"}
_CHARACTERS |= {b"ldblquote": "\u201c", b"rdblquote": "\u201d"}
# Groups that hold no running text.
_DATA = {
    *(b"fonttbl", b"colortbl", b"stylesheet", b"info", b"listtable", b"listoverridetable"),
    *(b"fldinst", b"pict", b"objdata", b"bkmkstart", b"bkmkend", b"sp", b"annotation"),
}
_MARGIN = re.compile(rb"(header|footer)[lrf]?")
_FONT = re.compile(rb"\\f(\d+)(?:\\[a-z]+\d* ?|\{[^{}]{0,99}\}){1,9}(Symbol|Wingdings(?: 2)?)[;{]")
_SCRIPTS = {b"super": notation.RAISED, b"sub": notation.LOWERED, b"nosupersub": ""}


class _State(NamedTuple):
    hidden: bool = False
    deleted: bool = False
    script: str = ""
    font: bytes | None = None
    data: bool = False
    part: bytes = b"body"
    table_depth: bytes | None = None


class _NestedRows:
    """A nested row's columns are defined after its cells, and the converter needs them before."""

    def __init__(self) -> None:
        self._first_cells: dict[bytes | None, int] = {}
        self._definition: int | None = None

    def follow(self, word: bytes, depth: bytes | None, output: bytearray) -> None:
        if word == b"nestcell":
            self._first_cells.setdefault(depth, len(output))
        elif word == b"trowd":
            self._definition = len(output)
        elif word == b"nestrow":
            first = self._first_cells.pop(depth, len(output))
            if self._definition and self._definition > first:
                output[first:first] = output[self._definition :]


def read(job: Job) -> Extraction:
    omissions = Omissions()
    data = job.data[job.data.index(b"{\\rtf") :]
    if not data.isascii() and b"\\bin" not in data:
        # Scripts that fill in a template write UTF-8 into it, which no code page's text resembles.
        with suppress(UnicodeDecodeError):
            data = re.sub("[^\0-\x7f]+", lambda e: _written(e[0]).decode(), data.decode()).encode()
    return converter.convert(job, _prepare(data, omissions), "rtf", omissions)


def encapsulated_html(data: bytes) -> str:
    """The web page that Outlook wrapped in RTF, as [MS-OXRTFEX] defines it."""
    declared = re.search(rb"\\ansicpg(\d+)", data)
    charset = f"cp{int(declared[1])}" if declared else "cp1252"
    pieces, stack, skipped, only_rtf, fallback = [], [], False, False, False
    for token, word, number in _tokens(data):
        if token == b"{":
            stack.append((skipped, only_rtf))
        elif token == b"}":
            skipped, only_rtf = stack.pop() if stack else (True, True)
        elif word == b"htmlrtf":
            only_rtf = number != b"0"
        elif word == b"htmltag":
            skipped = only_rtf = False
        elif word in _DATA or token == b"\\*":
            skipped = True
        elif skipped or only_rtf:
            continue
        elif word == b"u":
            pieces.append(chr(int(number or 0) % 0x10000))
            fallback = True
        elif word:
            pieces.append(_CHARACTERS.get(word, "\n" * (word == b"par")))
        else:
            pieces.append(_unescaped(token)[fallback:].decode(charset, "replace"))
            fallback = False
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _tokens(data: bytes) -> Iterator[tuple[bytes, bytes | None, bytes | None]]:
    position = 0
    while match := _TOKEN.search(data, position):
        position = match.end() + (max(int(match[2] or 0), 0) if match[1] == b"bin" else 0)
        yield data[match.start() : position], match[1], match[2]


def _unescaped(token: bytes) -> bytes:
    return _ESCAPE.sub(lambda e: bytes.fromhex(e[1].decode()) if e[1] else e[2] or b"", token)


def _written(text: str) -> bytes:
    units = struct.iter_unpack("<h", text.encode("utf-16-le", "replace"))
    return b"{\\strike0\\uc0%s}" % b"".join(b"\\u%d " % unit for (unit,) in units)


def _prepare(data: bytes, omissions: Omissions) -> bytes:
    """The file without its hidden text, with scripts marked and with its margins in the body."""
    body, fonts = bytearray(), {number: name.decode() for number, name in _FONT.findall(data)}
    margins: list[bytearray] = []
    stack, state, script, hiding = list[_State](), _State(), "", False
    stand_in, nested_rows = False, _NestedRows()
    for token, word, number in _tokens(data):
        output = body if state.part == b"body" else margins[-1]
        is_text = word in _CHARACTERS or (not word and token not in (b"{", b"}", b"\\*"))
        if is_text and not state.data and token.strip(b"\r\n"):
            if state.hidden or state.deleted:
                omissions.hide(DELETION if state.deleted else HIDDEN_TEXT, not hiding)
                hiding = True
                continue
            hiding = False
            if script != state.script:
                output += _written(notation.LEVEL * bool(script) + state.script)
                script = state.script
            if (font := fonts.get(state.font)) and word in (None, b"u"):
                codes = (
                    chr(int(number or 0) % 0x10000) if word else _unescaped(token).decode("latin-1")
                )
                # What follows a Unicode character is its stand-in for older programs.
                output += _written(notation.in_font(font, codes[stand_in and not word :]))
                stand_in = bool(word)
                continue
        elif script and word in (b"par", b"cell", b"footnote"):
            output += _written(notation.LEVEL)
            script = ""
        if token == b"{":
            stack.append(state)
        elif token == b"}":
            if len(stack) <= 1:
                break
            if stack[-1].part != state.part:
                output = body
            state = stack.pop()
        elif token == b"\\*":
            state = state._replace(data=True)
        elif word and _MARGIN.fullmatch(word) and not state.data:
            margins.append(bytearray())
            state = state._replace(part=word)
            continue
        elif word:
            state = _changed(state, word, number)
            omissions.hide(COMMENT, word == b"annotation")
            if word in (b"pict", b"footnote") and (state.hidden or state.deleted):
                token = b"\\*\\hidden "
            elif word == b"nonesttables":  # Text for programs that cannot nest tables.
                token, state = b"\\*\\hidden ", state._replace(data=True)
            nested_rows.follow(word, state.table_depth, output)
            # A space ends the word, in case the text that followed it is dropped.
            token += b" " * (word != b"bin" and not token.endswith(b" "))
        output += token
    body += _written(notation.LEVEL * bool(script))
    once = dict.fromkeys(map(bytes, margins))
    return bytes(body) + b"".join(b"\\par\\pard\\plain{%s}" % each for each in once) + b"\\par}"


def _changed(state: _State, word: bytes, number: bytes | None) -> _State:
    on = number != b"0"
    if word == b"f":
        return state._replace(font=number)
    if word == b"itap":
        return state._replace(table_depth=number)
    if word == b"v":
        return state._replace(hidden=on)
    if word == b"deleted":
        return state._replace(deleted=on)
    if word == b"plain":
        return state._replace(hidden=False, deleted=False, script="", font=None)
    if word in _SCRIPTS:
        return state._replace(script=_SCRIPTS[word] * on)
    if word in (b"shptxt", b"footnote"):
        return state._replace(data=False)
    return state._replace(data=True) if word in _DATA else state
