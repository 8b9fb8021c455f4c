"""Documents of Word 97 to 2003, as [MS-DOC] defines them.

The converter reads their body. Hidden text is blanked in the file first, and what it has no model
for is read here.
"""

import re
import struct
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator
from io import BytesIO
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import olefile

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import converter, notation
from mcp_resources.extraction.formats.omissions import COMMENT, DELETION, HIDDEN_TEXT, Omissions
from mcp_resources.extraction.values import Extraction, Job, Section, Unreadable

_DELETED, _STRIKE, _VANISH, _SCRIPT, _STYLE, _SYMBOL = 0x800, 0x837, 0x83C, 0x2A48, 0x4A30, 0x6A09
_FONT, _LIST, _IN_TABLE = 0x4A4F, 0x460B, 0x2416
_SCRIPTS = {1: notation.RAISED, 2: notation.LOWERED}
# Where the file's header has the place and size of each table.
_STYLES, _CHARACTER_RUNS, _PARAGRAPH_RUNS, _FONTS, _PIECES = 0xA2, 0xFA, 0x102, 0x112, 0x1A2
# A soft hyphen is never written. The marks of cells, paragraphs and fields have to stay.
_BLANK, _STRUCTURE = "\xad", "\x07\x0c\r\x13\x14\x15"


class _Piece(NamedTuple):
    start: int
    end: int
    encoding: str


def read(job: Job) -> Extraction:
    file = olefile.OleFileIO(saved := BytesIO(job.data), write_mode=True)
    stream = bytearray(file.openstream("WordDocument").read())
    version, flags = struct.unpack_from("<H6xH", stream, 2)
    if flags & 0x100:
        raise Unreadable(formats.ENCRYPTED)
    if version < 0xC0:
        raise Unreadable("The file is of Word 95 or earlier. Save it as DOCX.")
    word = _File(stream, file.openstream("1Table" if flags & 0x200 else "0Table").read())
    word.prepare(omissions := Omissions())
    file.write_stream("WordDocument", bytes(stream))
    _body, _notes, margins, _macros, comments, _endnotes, *boxes = word.stories()
    omissions.hide(COMMENT, comments.count("\x05"))
    others = [line for story in (*boxes, margins) for line in dict.fromkeys(_lines(story))]
    if file.exists("ObjectPool") and any(path[0] == "ObjectPool" for path in file.listdir()):
        others.append(omissions.unread("the embedded objects, such as equations and charts"))
    if word.has_unlabelled_lists():
        others.append(omissions.unread("the numbers and bullets of lists in tables and text boxes"))
    writer = _Writer(job, converter.parse(saved.getvalue(), "doc"), omissions)
    writer.marked = word.marked
    found = writer.extraction()
    found.sections = [Section("\n\n".join([found.text.rstrip(), *others]).lstrip() + "\n")]
    return found


class _Writer(converter.Writer):
    """Gives back their meaning to the runs that were struck out to mark them."""

    marked: dict[str, deque[str]]

    def text(self, inline: Any) -> str:
        if inline.style.strike and (meanings := self.marked.get(inline.text.strip())):
            return str(inline.text.replace(inline.text.strip(), meanings.popleft()))
        return super().text(inline)


class _File:
    """The text of a file, and the properties of its runs."""

    def __init__(self, stream: bytearray, tables: bytes) -> None:
        self.stream, self.tables = stream, tables
        self.marked: dict[str, deque[str]] = defaultdict(deque)
        self.pieces = list(self._pieces())
        self._by_offset = sorted(self.pieces)

    def stories(self) -> list[str]:
        """The body, footnotes, margins, macros, comments, endnotes and both kinds of text box."""
        # Lengths count UTF-16 units.
        text = "".join(map(self._text, self.pieces)).encode("utf-16-le", "replace")
        ends = accumulate(struct.unpack_from("<8I", self.stream, 0x4C), initial=0)
        return [text[2 * a : 2 * b].decode("utf-16-le", "replace") for a, b in pairwise(ends)]

    def prepare(self, omissions: Omissions) -> None:
        """Blank what is hidden or deleted, and strike out scripts and symbols to mark them."""
        hidden_styles = self._hidden_styles()
        for start, end, at, _last in self._paragraphs() if hidden_styles else ():
            if int.from_bytes(self.stream[at : at + 2], "little") in hidden_styles:
                omissions.hide(HIDDEN_TEXT, self._blank(start, end))
        last_end, last_text, to_strike = 0, "", set()
        for start, end, at in self._runs(_CHARACTER_RUNS, 1):
            places = dict(_properties(self.stream, at + 1, at + 1 + self.stream[at]))
            values = {code: self.stream[place] for code, place in places.items()}
            style = (
                struct.unpack_from("<H", self.stream, places[_STYLE]) if _STYLE in places else ()
            )
            if values.get(_DELETED, 0) & 1:
                omissions.hide(DELETION, self._blank(start, end))
            elif values.get(_VANISH, not hidden_styles.isdisjoint(style)) & 1:
                omissions.hide(HIDDEN_TEXT, self._blank(start, end))
            elif marked := self._marked(start, end, places):
                text, meaning = marked
                to_strike.add(at)
                # The converter joins neighbouring runs of one style.
                if start == last_end and self.marked[last_text]:
                    self.marked[last_text + text].append(self.marked[last_text][-1] + meaning)
                    text = last_text + text
                else:
                    self.marked[text].append(meaning)
                last_end, last_text = end, text
        # Runs share properties, so these are overwritten only when all have been read.
        for at in to_strike:
            self.stream[at : at + 4] = struct.pack("<BHB", 3, _STRIKE, 1)

    def has_unlabelled_lists(self) -> bool:
        """Whether a cell or a text box has an item of a list, which is read with no label."""
        lengths = struct.unpack_from("<8I", self.stream, 0x4C)
        boxes = list(self._between(sum(lengths[:6]), sum(lengths)))
        for _start, end, at, last in self._paragraphs():
            places = dict(_properties(self.stream, at + 2, last))
            is_item = _LIST in places and self.stream[places[_LIST]]
            if is_item and (_IN_TABLE in places or any(e.start < end <= e.end for e in boxes)):
                return True
        return False

    def _between(self, first: int, last: int) -> Iterator[_Piece]:
        """The pieces of the text between two positions, which count characters."""
        for start, end, encoding in self.pieces:
            width = 1 if encoding == "cp1252" else 2
            piece = _Piece(start + max(first, 0) * width, min(start + last * width, end), encoding)
            if piece.start < piece.end:
                yield piece
            first, last = (each - (end - start) // width for each in (first, last))

    def _paragraphs(self) -> Iterator[tuple[int, int, int, int]]:
        """Each paragraph's start and end, and those of its style and properties."""
        for start, end, at in self._runs(_PARAGRAPH_RUNS, 13):
            size = 2 * self.stream[at] - 1 if self.stream[at] else 2 * self.stream[at + 1]
            at += 1 if self.stream[at] else 2
            yield start, end, at, at + size

    def _marked(self, start: int, end: int, places: dict[int, int]) -> tuple[str, str] | None:
        """A run's text and what it shows, if the two differ."""
        if places.keys().isdisjoint((_SYMBOL, _SCRIPT, _FONT)):
            return None
        shown = text = "".join(map(self._text, self._within(start, end))).strip()
        if _SYMBOL in places:
            font, code = struct.unpack_from("<HH", self.stream, places[_SYMBOL])
            shown = notation.symbol(self._font(font), code) * len(text)
        elif _FONT in places:
            (font,) = struct.unpack_from("<H", self.stream, places[_FONT])
            shown = notation.in_font(self._font(font), text)
        if _SCRIPT in places and (mark := _SCRIPTS.get(self.stream[places[_SCRIPT]])):
            shown = mark + shown + notation.LEVEL
        return (text, shown) if text and shown != text and min(text) >= " " else None

    def _font(self, number: int) -> str:
        fonts, at = self._table(_FONTS), 4
        for _earlier in range(number):
            at += fonts[at] + 1 if at < len(fonts) else 0
        return fonts[at + 40 : at + 104].decode("utf-16-le", "replace").partition("\0")[0]

    def _table(self, field: int) -> bytes:
        offset, size = struct.unpack_from("<II", self.stream, field)
        return self.tables[offset : offset + size]

    def _pieces(self) -> Iterator[_Piece]:
        table, at = self._table(_PIECES), 0
        while table[at] == 1:
            at += 3 + int.from_bytes(table[at + 1 : at + 3], "little")
        count = (int.from_bytes(table[at + 1 : at + 5], "little") - 4) // 12
        ends = struct.unpack_from(f"<{count + 1}I", table, at + 5)
        for number, (first, last) in enumerate(pairwise(ends)):
            (offset,) = struct.unpack_from("<I", table, at + 11 + 4 * count + 8 * number)
            if offset & 1 << 30:
                yield _Piece(offset := (offset ^ 1 << 30) // 2, offset + last - first, "cp1252")
            else:
                yield _Piece(offset, offset + 2 * (last - first), "utf-16-le")

    def _text(self, piece: _Piece) -> str:
        return self.stream[piece.start : piece.end].decode(piece.encoding, "replace")

    def _within(self, start: int, end: int) -> Iterator[_Piece]:
        index = max(bisect_right(self._by_offset, start, key=lambda piece: piece.start) - 1, 0)
        while index < len(self._by_offset) and (piece := self._by_offset[index]).start < end:
            if piece.end > start:
                yield _Piece(max(start, piece.start), min(end, piece.end), piece.encoding)
            index += 1

    def _runs(self, field: int, entry_size: int) -> Iterator[tuple[int, int, int]]:
        """Each run that has properties: its start and end, and where they are."""
        table = self._table(field)
        for (page,) in struct.iter_unpack("<I", table[len(table) // 8 * 4 + 4 :]):
            count = self.stream[(base := (page & 0x3FFFFF) * 512) + 511]
            ends = struct.unpack_from(f"<{count + 1}I", self.stream, base)
            for number, (start, end) in enumerate(pairwise(ends)):
                if place := self.stream[base + 4 * (count + 1) + number * entry_size]:
                    yield start, end, base + 2 * place

    def _hidden_styles(self) -> set[int]:
        table, hidden, bases = self._table(_STYLES), set(), {}
        at = 2 + int.from_bytes(table[:2], "little")
        for number in range(int.from_bytes(table[2:4], "little")):
            size = int.from_bytes(table[at : at + 2], "little")
            style = table[at + 2 : (at := at + 2 + size)]
            bases[number] = int.from_bytes(style[2:4], "little") >> 4 if style else -1
            if re.search(rb"\x3c\x08[\x01\x81]", style[10:]) or bases[number] in hidden:
                hidden.add(number)
        return hidden | {number for number, base in bases.items() if base in hidden}

    def _blank(self, start: int, end: int) -> bool:
        """Overwrite a run. Returns whether it had any words."""
        had_words = False
        for piece in self._within(start, end):
            text = self._text(piece)
            had_words |= any(map(str.isalnum, text))
            blank = (c if c in _STRUCTURE else _BLANK * (1 + (c > "\uffff")) for c in text)
            self.stream[piece.start : piece.end] = "".join(blank).encode(piece.encoding)
        return had_words


def _properties(stream: bytearray, at: int, end: int) -> Iterator[tuple[int, int]]:
    """Each property's code, and where its value is."""
    while at + 2 < end:
        code = int.from_bytes(stream[at : at + 2], "little")
        yield code, at + 2
        at += 2 + ((1, 1, 2, 4, 2, 2, 0, 3)[code >> 13] or stream[at + 2] + 1)


def _lines(story: str) -> Iterator[str]:
    """The paragraphs of a story, with each field's result in the place of its code."""
    story = re.sub("\x13[^\x13\x14\x15]*[\x14\x15]", "", story).replace("\x1e", "-")
    for line in story.replace("\x07\x07", "\r").replace("\x07", " | ").split("\r"):
        if words := " ".join(re.sub("[\x00-\x08\x0e-\x1f\xad]", "", line).split()):
            yield words
