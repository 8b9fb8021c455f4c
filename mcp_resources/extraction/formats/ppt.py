"""Decks of PowerPoint 97 to 2003, as [MS-PPT] and [MS-ODRAW] define them.

The converter gives these without slides, tables or the places of pictures, and with hidden slides.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import olefile

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import captions, image, notation
from mcp_resources.extraction.formats.omissions import (
    COMMENT,
    HIDDEN_SHAPE,
    HIDDEN_SLIDE,
    Omissions,
)
from mcp_resources.extraction.values import Extraction, Job, Section, Unreadable

_SLIDE_ATOM, _SLIDE_PERSIST, _SLIDE_SHOW, _SLIDE_LIST = 0x3EF, 0x3F3, 0x3F9, 0xFF0
_TEXT_REFERENCE, _TEXT_HEADER, _CHARACTERS, _TEXT_STYLE, _BYTES = 0xF9E, 0xF9F, 0xFA0, 0xFA1, 0xFA8
_EMBEDDED, _TAG_DATA, _COMMENT = 0xBC1, 0x138B, 0x2EE0
_DRAWING, _GROUP, _SHAPE, _STORED_PICTURE, _OPTIONS = 0xF002, 0xF003, 0xF004, 0xF007, 0xF00B
_TEXT_BOX, _CHILD_ANCHOR, _MORE_OPTIONS = 0xF00D, 0xF00F, 0xF122
_PICTURE, _IS_TABLE, _FLAGS, _HIDDEN = 0x104, 0x39F, 0x3BF, 0x20002
_TITLES = (0, 6)
_ENCRYPTED = 0xF3D1C4DF
# The size of each optional field of a paragraph's and a run's style, by the bits that announce it.
_PARAGRAPH_FIELDS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2}
_PARAGRAPH_FIELDS |= {0x4000: 2, 0x100: 2, 0x400: 2, 0x8000: 2}
_LATER_FIELDS = {0x10000: 2, 0xE0000: 2, 0x200000: 2}
_RUN_FIELDS = {0xFFFF: 2, 0x10000: 2, 0x200000: 2, 0x400000: 2, 0x800000: 2, 0x20000: 2, 0x40000: 4}
_TAB_STOPS, _POSITION = 0x100000, 0x80000


class _Record(NamedTuple):
    kind: int
    options: int
    body: memoryview

    def children(self) -> Iterator["_Record"]:
        at = 0
        while at + 8 <= len(self.body):
            yield (child := _record(self.body, at))
            at += 8 + len(child.body)

    def all(self, kind: int) -> Iterator["_Record"]:
        for child in self.children():
            if child.kind == kind:
                yield child
            elif child.options & 0xF == 0xF or child.kind == _TAG_DATA:
                yield from child.all(kind)

    def number(self, at: int = 0, size: int = 4) -> int:
        return int.from_bytes(self.body[at : at + size], "little")


class _Text(NamedTuple):
    words: str
    is_title: bool


def read(job: Job) -> Extraction:
    file = olefile.OleFileIO(job.data)
    token, edit = struct.unpack_from("<II", file.openstream("Current User").read(), 12)
    if token == _ENCRYPTED:
        raise Unreadable(formats.ENCRYPTED)
    pictures = file.openstream("Pictures").read() if file.exists("Pictures") else b""
    return _Deck(job, file.openstream("PowerPoint Document").read(), edit, pictures).read()


class _Deck:
    """The records of a deck as it was last saved."""

    def __init__(self, job: Job, stream: bytes, edit: int, pictures: bytes) -> None:
        self.job, self.stream, self.pictures = job, memoryview(stream), memoryview(pictures)
        self.omissions = Omissions()
        self.offsets: dict[int, int] = {}
        document = _record(self.stream, edit).number(16)
        while edit:
            saved = _record(self.stream, edit)
            directory, at = _record(self.stream, saved.number(12)), 0
            while at < len(directory.body):
                count, first = divmod(directory.number(at), 1 << 20)
                for index in range(count):
                    self.offsets.setdefault(first + index, directory.number(at + 4 + 4 * index))
                at += 4 + 4 * count
            edit = saved.number(8) if saved.number(8) < edit else 0
        self.document = _record(self.stream, self.offsets[document])
        self.store = list(self.document.all(_STORED_PICTURE))

    def read(self) -> Extraction:
        slides, notes = self._pages(0), dict(self._pages(2))
        formats.check_pages(self.job, len(slides))
        found = Extraction(pages=len(slides))
        for number, (_key, (slide, outline)) in enumerate(slides, 1):
            if any(each.number(10, 2) & 4 for each in slide.all(_SLIDE_SHOW)):
                self.omissions.hide(HIDDEN_SLIDE)
                continue
            self.omissions.hide(COMMENT, len(list(slide.all(_COMMENT))))
            images: list[bytes] = []
            texts = self._page(slide, outline, images, number)
            title = " ".join(" ".join(each.words for each in texts if each.is_title).split())
            lines = [f"## {title}"] * bool(title) + [e.words for e in texts if not e.is_title]
            for atom in slide.all(_SLIDE_ATOM):
                if page := notes.get(atom.number(16)):
                    said = self._page(*page, [], number)
                    lines += [re.sub("(?m)^", "> ", each.words) for each in said]
            found.sections.append(Section("\n\n".join(lines), number))
            caption = next(filter(captions.FIGURE.match, lines), title)
            for data in images if self.job.figures else ():
                found.pictures += image.embedded(self.job, data, caption, number)
        return self.omissions.record(found)

    def _pages(self, instance: int) -> list[tuple[int, tuple[_Record, list[_Record]]]]:
        """The slides or the notes: each one's id, its record and the text of its outline."""
        pages: list[tuple[int, tuple[_Record, list[_Record]]]] = []
        for listed in self.document.all(_SLIDE_LIST):
            for each in listed.children() if listed.options >> 4 == instance else ():
                if each.kind == _SLIDE_PERSIST:
                    page = _record(self.stream, self.offsets[each.number()])
                    pages.append((each.number(12), (page, [])))
                elif pages:
                    pages[-1][1][1].append(each)
        return pages

    def _page(
        self, page: _Record, outline: list[_Record], images: list[bytes], number: int
    ) -> list[_Text]:
        placeholders = _texts(outline)

        def shape(record: _Record) -> Iterator[_Text]:
            parts = list(record.children())
            options = _options(parts[0] if record.kind == _GROUP and parts else record)
            if options.get(_FLAGS, 0) & _HIDDEN == _HIDDEN:
                self.omissions.hide(HIDDEN_SHAPE)
            elif record.kind == _GROUP and options.get(_IS_TABLE, 0) & 1:
                cells = {
                    struct.unpack("<4i", anchor.body): "\n".join(e.words for e in shape(cell))
                    for cell in parts[1:]
                    for anchor in cell.all(_CHILD_ANCHOR)
                    if any(cell.all(_TEXT_BOX))
                }
                yield _Text(_table(cells), False)
            elif record.kind == _GROUP:
                yield from (text for part in parts for text in shape(part))
            else:
                for box in record.all(_TEXT_BOX):
                    yield from _texts(list(box.children()))
                    for each in box.all(_TEXT_REFERENCE):
                        yield from placeholders[each.number() : each.number() + 1]
                if data := self._picture(options.get(_PICTURE, 0)):
                    images.append(data)
                elif _PICTURE in options or any(record.all(_EMBEDDED)):
                    part = f"an embedded drawing or object on slide {number}"
                    yield _Text(self.omissions.unread(part), False)

        groups = (e for drawing in page.all(_DRAWING) for e in drawing.children())
        texts = (text for group in groups if group.kind == _GROUP for text in shape(group))
        # An asterisk alone stands for the slide's number or the date.
        return [text for text in texts if text.words not in ("", "*")]

    def _picture(self, number: int) -> bytes | None:
        if not 0 < number <= len(self.store):
            return None
        if (offset := self.store[number - 1].number(28)) + 8 > len(self.pictures):
            return None
        data = bytes(_record(self.pictures, offset).body)
        start = re.search(rb"\x89PNG|\xff\xd8\xff", data[:40])
        return data[start.start() :] if start else None


def _record(stream: memoryview, at: int) -> _Record:
    options, kind, size = struct.unpack_from("<HHI", stream, at)
    return _Record(kind, options, stream[at + 8 : at + 8 + size])


def _options(shape: _Record) -> dict[int, int]:
    return {
        each.number(at, 2) & 0x3FFF: each.number(at + 2)
        for each in shape.children()
        if each.kind in (_OPTIONS, _MORE_OPTIONS)
        for at in range(0, 6 * (each.options >> 4), 6)
    }


def _texts(records: list[_Record]) -> list[_Text]:
    texts: list[_Text] = []
    for each in records:
        if each.kind == _TEXT_HEADER:
            texts.append(_Text("", each.number() in _TITLES))
        elif texts and each.kind in (_CHARACTERS, _BYTES):
            encoding = "latin-1" if each.kind == _BYTES else "utf-16-le"
            texts[-1] = texts[-1]._replace(words=str(each.body, encoding, "replace"))
        elif texts and each.kind == _TEXT_STYLE:
            texts[-1] = texts[-1]._replace(words=_with_scripts(texts[-1].words, each))
    return [text._replace(words=re.sub("[\r\v]+", "\n", text.words).strip()) for text in texts]


def _with_scripts(words: str, style: _Record) -> str:
    def size(fields: dict[int, int], mask: int) -> int:
        return sum(length for bits, length in fields.items() if mask & bits)

    at = covered = 0
    while covered <= len(words) and at < len(style.body):
        covered, mask = covered + style.number(at), style.number(at + 6)
        at += 10 + size(_PARAGRAPH_FIELDS, mask)
        at += (2 + 4 * style.number(at, 2) if mask & _TAB_STOPS else 0) + size(_LATER_FIELDS, mask)
    runs, start = [], 0
    while start < len(words) and at < len(style.body):
        run, mask = words[start : (start := start + style.number(at))], style.number(at + 4)
        at += 8 + size(_RUN_FIELDS, mask)
        if mask & _POSITION and (shift := style.number((at := at + 2) - 2, 2)):
            run = (notation.LOWERED if shift >> 15 else notation.RAISED) + run + notation.LEVEL
        runs.append(run)
    return notation.scripts("".join(runs) + words[start:])


def _table(cells: dict[tuple[int, ...], str]) -> str:
    """A table from the left, top, right and bottom of its cells."""
    lefts, tops = (sorted({box[side] for box in cells}) for side in (0, 1))
    rows = {top: dict.fromkeys(lefts, "") for top in tops}
    for (left, top, right, bottom), text in cells.items():
        for y in (y for y in tops if top <= y < bottom - 1 and text):
            rows[y].update((x, text) for x in lefts if left <= x < right - 1)
    return notation.table([list(row.values()) for row in rows.values()])
