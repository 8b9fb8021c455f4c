"""Markdown and figures from anydoc's model of a document.

anydoc parses the file. Each format's module first rewrites what anydoc would drop or wrongly show.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import anydoc

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import captions, notation
from mcp_resources.extraction.formats.omissions import Omissions
from mcp_resources.extraction.values import Extraction, Job, Picture, Section, Unreadable

# A code of a symbol font that is not known.
_SYMBOL = re.compile("[\uf000-\uf0ff]")
_SKIPPED_LEVEL = "A list skips a level, so some of its numbers may be too low."
_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)


@dataclass(slots=True)
class _Figure:
    data: bytes
    alt: str
    paragraph: int
    page: int | None


def parse(data: bytes, format: Any) -> anydoc.Document:
    """The converter's model of a file."""
    try:
        return anydoc.to_document(data, format)
    except anydoc.EncryptedError:
        raise Unreadable(formats.ENCRYPTED) from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"The file is too large to read ({error}). Split it.") from None


def convert(job: Job, data: bytes, format: str, omissions: Omissions) -> Extraction:
    """Read a prepared file. A paragraph that is a page mark and a number begins that page."""
    return Writer(job, parse(data, format), omissions).extraction()


class Writer:
    """Writes a document as Markdown, and notes its figures on the way."""

    def __init__(self, job: Job, document: anydoc.Document, omissions: Omissions) -> None:
        self.job, self.document, self.omissions = job, document, omissions
        self.assets = document.assets
        self.notes = {note.id: number for number, note in enumerate(document.notes, 1)}
        self.cited: set[str] = set()
        self.page: int | None = None
        self.titles: dict[int | None, str] = {}
        self.figures: list[_Figure] = []
        # For each paragraph that is not empty, its words if they are a caption.
        self.captions: list[str] = []
        self.page_captions: dict[int | None, list[str]] = {}

    def extraction(self) -> Extraction:
        """The text and the pictures."""
        pages: dict[int | None, list[str]] = {}
        for text in self.blocks(self.document.blocks):
            pages.setdefault(self.page, []).append(text)
        for note in self.document.notes:
            # A note goes with the hidden or deleted text that cited it.
            if note.id in self.cited and (text := " ".join(self.blocks(note.blocks))):
                pages.setdefault(self.page, []).append(f"[^{self.notes[note.id]}]: {text}")
        sections = [Section("\n\n".join(texts) + "\n", page) for page, texts in pages.items()]
        return self.omissions.record(Extraction(sections, list(self._pictures())))

    def blocks(self, blocks: Iterable[Any]) -> Iterator[str]:
        """The text of each block that has any."""
        return filter(None, map(self._block, blocks))

    def text(self, inline: Any) -> str:
        """A run of text."""
        text: str = inline.text
        return f"~~{text}~~" if inline.style.strike and text.strip(" \xad") else text

    def _block(self, block: Any) -> str:
        match block.kind:
            case "paragraph":
                text = self._paragraph(block.content)
                return f"\\{text}" if text.startswith("# ") else text
            case "heading":
                text = " ".join(self._paragraph(block.content).split())
                self.titles.setdefault(self.page, text)
                return text and f"{'#' * block.level} {text}"
            case "list":
                return "\n".join(self._items(block.list))
            case "table":
                return self._table(block.table)
            case "block_quote":
                return re.sub("(?m)^(?=.)", "> ", "\n\n".join(self.blocks(block.blocks)))
            case "code_block":
                return f"```{block.lang or ''}\n{notation.scripts(block.text).rstrip()}\n```"
            case "math":
                return f"$${block.text}$$"
        return "---"

    def _paragraph(self, content: list[Any]) -> str:
        figures = len(self.figures)
        marked = "".join(map(self._inline, content)).strip()
        if marked.startswith(notation.PAGE) and marked[1:].isdecimal():
            self.page = int(marked[1:])
            return ""
        text = marked
        if not marked.isascii():
            text = _SYMBOL.sub(
                notation.UNKNOWN, notation.scripts(marked).replace("\xad", "")
            ).strip()
        if text or len(self.figures) > figures:
            styled = notation.CAPTION in marked and not captions.TABLE.match(text)
            words = text
            for figure in self.figures[figures:]:
                words = words.replace(figure.alt, "", 1)
            caption = words.strip() if styled or captions.FIGURE.match(words) else ""
            self.captions.append(caption)
            if caption:
                self.page_captions.setdefault(self.page, []).append(caption)
        return text

    def _inline(self, inline: Any) -> str:
        match inline.kind:
            case "text":
                return self.text(inline)
            case "link":
                text, target = "".join(map(self._inline, inline.content)), inline.target
                plain = target.kind == "anchor" or text.strip() in ("", target.value)
                return text if plain else f"[{text}]({target.value})"
            case "image":
                return self._image(inline)
            case "note_ref":
                self.cited.add(inline.note_id)
                return f"[^{self.notes.get(inline.note_id, '?')}]"
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return notation.tick_box(inline.checked) + " "
        return ""

    def _image(self, inline: Any) -> str:
        alt = " ".join((inline.alt or "").split())
        # Programs fill the description with the file's name.
        alt = "" if formats.identify(alt) == "image" else alt
        if inline.source.kind == "asset":
            asset = self.assets[inline.source.asset_id]
            if formats.identify("", asset.media_type) != "image":
                kind = "drawing" if asset.media_type.startswith("image/") else "object"
                where = f" on slide {self.page}" if self.page else ""
                named = f" ({alt})" if alt else ""
                return self.omissions.unread(f"an embedded {kind}{named}{where}")
            data = asset.data if self.job.figures else b""
            self.figures.append(_Figure(data, alt, len(self.captions), self.page))
        return alt and f" {alt} "

    def _items(self, items: Any) -> Iterator[str]:
        is_skipped = _is_skipped_level(items)
        for number, item in enumerate(items.items, items.start):
            label = _SYMBOL.sub("-", item.marker_label or "") or _label(items.marker, number)
            label = " " if is_skipped else label
            texts = list(self.blocks(item.blocks))
            lists = [block.list for block in item.blocks if block.kind == "list"]
            # Word counts the level that is skipped, and the converter does not.
            if any(_is_skipped_level(a) and _is_numbered_anew(b) for a, b in pairwise(lists)):
                texts.append(self.omissions.caution(_SKIPPED_LEVEL))
            if text := "\n".join(texts):
                yield f"{label} " + text.replace("\n", "\n" + " " * (len(label) + 1))

    def _table(self, table: Any, nested: bool = False) -> str:
        grid = table.grid
        if table.kind == "layout" or all(len(slots) == 1 for slots in grid):
            cells = (slot.cell for slots in grid for slot in slots if slot.cell)
            return "\n\n".join(text for cell in cells for text in self.blocks(cell.blocks))
        rows: list[list[str]] = []
        for slots in grid:
            rows.append(row := [])
            for slot in slots:
                if cell := slot.cell:
                    row.append(self._cell(cell.blocks))
                    continue
                text = rows[slot.origin_row][slot.origin_col]
                banner = grid[slot.origin_row][slot.origin_col].cell.col_span == len(slots)
                row.append("" if banner or len(text) > notation.LONGEST_REPEAT else text)
        if not nested:
            return notation.table(rows)
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows if any(row))
        return body and f"<table>{body}</table>"

    def _cell(self, blocks: list[Any]) -> str:
        texts = (
            self._table(b.table, True) if b.kind == "table" else self._block(b) for b in blocks
        )
        text = "\n".join(filter(None, texts))
        # In a cell, a bullet would pass for a minus sign.
        if any(block.kind == "list" for block in blocks):
            return re.sub("(?m)^( *)- ", r"\1• " if "\n" in text else "", text)
        return text

    def _pictures(self) -> Iterator[Picture]:
        if not (self.job.figures and self.figures):
            return
        from mcp_resources.extraction.formats import image  # Pillow is slow to import.

        padded = ["", *self.captions, "", ""]
        near = [padded[figure.paragraph : figure.paragraph + 3] for figure in self.figures]
        # A caption between two images is of the side that this document favours.
        above = sum(bool(before) - bool(after) for before, _own, after in near) > 0
        for figure, (before, own, after) in zip(self.figures, near, strict=True):
            if figure.page is None:
                caption = own or (before if above else after) or figure.alt
            else:
                labels = self.page_captions.get(figure.page, [""])
                titled = ": ".join(filter(None, (self.titles.get(figure.page), figure.alt)))
                caption = (after if after in labels else "") or labels[0] or titled
            yield from image.embedded(self.job, figure.data, caption, figure.page)


def _is_skipped_level(items: Any) -> bool:
    """Whether a list is only there to hold a deeper one."""
    kinds = (block.kind for item in items.items for block in item.blocks)
    return items.marker == "bullet" and list(kinds) == ["list"]


def _is_numbered_anew(items: Any) -> bool:
    return bool(items.marker != "bullet" and items.start == 1)


def _label(marker: str, number: int) -> str:
    if marker == "bullet":
        return "-"
    label = str(number)
    if marker.endswith("alpha") and 0 < number < 1000:
        label = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif marker.endswith("roman") and 0 < number < 4000:
        label = ""
        for value, letters in _ROMAN:
            count, number = divmod(number, value)
            label += letters * count
    return f"{label.upper() if marker.startswith('upper') else label}."
