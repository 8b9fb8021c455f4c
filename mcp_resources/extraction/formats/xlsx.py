"""Excel workbooks. A sheet can be huge, so its XML is searched and never built into a tree."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from lxml import etree

from mcp_resources.extraction.formats import drawings, notation, workbook
from mcp_resources.extraction.formats.omissions import (
    COMMENT,
    HIDDEN_COLUMN,
    HIDDEN_ROW,
    HIDDEN_SHEET,
    Omissions,
)
from mcp_resources.extraction.formats.package import Package, attribute, find, pack
from mcp_resources.extraction.values import Extraction, Job

# The converter takes thirty times the size of the XML in memory, so it gets that in pieces.
PIECE_BYTES = 4 * 1024 * 1024

_ROW = re.compile(rb"<(?:\w+:)?row[ >]")
_END_OF_ROWS = re.compile(rb"</(?:\w+:)?sheetData>")
_HIDDEN = re.compile(rb"<(?:\w+:)?(row|col)( [^<>]*\bhidden=[\"'](?:1|true)[^<>]*)>")
_NO_SIZE = re.compile(rb"(<(?:\w+:)?(?:row|col) (?![^<>]*\bhidden=)[^<>]*)\b(?:ht|width)=\"0\"")
_UNCALCULATED = re.compile(
    rb"<(\w+:|)c\b([^<>]*)>\s*<\1f\b[^<>]*?(?:/>|>([^<]*)</\1f>)\s*(<\1v\s*/>|<\1v></\1v>)?\s*</\1c>"
)
_SCRIPT = re.compile(
    rb"(vertAlign val=\"su(per|b)script\"(?:[^<]*<(?!(?:\w+:)?t[ >]))*+[^<]*<[^<>]*>)([^<]*)"
)
_MARGIN = re.compile(rb"<(?:\w+:)?(?:odd|first|even)(Header|Footer)\b[^<>/]*>([^<]+)")
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K[\w+-]{6}|\d+|[A-Z])')


def read(job: Job) -> Extraction:
    package, omissions = Package(job), Omissions()
    main = package.first("", "officeDocument") or "xl/workbook.xml"
    listed, parts = find(package.required(main), "sheet"), package.related(main)
    if (strings := package.first(main, "sharedStrings")) in package.parts:
        package.replace(strings, _mark_scripts(package.parts[strings]))
    sheets, shown = [], {}
    for number, element in enumerate(listed, 1):
        if element.get("state") in ("hidden", "veryHidden"):
            omissions.hide(HIDDEN_SHEET)
            continue
        sheets.append(sheet := workbook.Sheet(element.get("name", ""), number))
        name = parts.get(attribute(element, "id"), "")
        data = package.parts.get(name, b"")
        if not re.search(rb"(sheet>|/>)\s*$", data[-200:]):
            sheet.texts.append(omissions.unread(f"the sheet {sheet.name}, which is damaged"))
            continue
        data = _NO_SIZE.sub(rb'\1hidden="1"', data) if b'="0"' in data else data
        rows, columns = _hidden(data)
        omissions.hide(HIDDEN_ROW, len(rows))
        omissions.hide(HIDDEN_COLUMN, len(columns))
        omissions.hide(COMMENT, len(find(package.xml(package.first(name, "comments")), "comment")))
        for drawing in package.related(name, "drawing").values():
            _read_drawing(job, package, drawing, sheet, (rows, columns), omissions)
        if package.related(name, "oleObject") or package.related(name, "package"):
            sheet.texts.append(omissions.unread(f"an embedded object on the sheet {sheet.name}"))
        for kind, text in dict.fromkeys(_MARGIN.findall(data[-20_000:])):
            if words := " ".join(_MARGIN_CODE.sub(" ", unescape(text.decode())).split()):
                sheet.texts += [f"{kind.decode()}: {words}"] * (words != "Page")
        data = _mark_scripts(data)
        if re.search(rb"[<:]f[ >]", data):
            data = _UNCALCULATED.sub(_formula, data)
        package.replace(name, data)
        shown[name] = element
    return workbook.convert(job, _books(package, main, shown), sheets, len(listed), omissions)


def _mark_scripts(data: bytes) -> bytes:
    def mark(run: re.Match[bytes]) -> bytes:
        sign = notation.RAISED if run[2] == b"per" else notation.LOWERED
        return run[1] + sign.encode() + run[3] + notation.LEVEL.encode()

    return _SCRIPT.sub(mark, data)


def _formula(cell: re.Match[bytes]) -> bytes:
    """A formula that was saved with no value, as text."""
    prefix, attributes, formula, empty = cell.groups()
    if empty and b't="str"' in attributes:
        return cell[0]
    attributes = re.sub(rb'\bt="\w*"', b"", attributes)
    text = b"=" + (formula or b"(a formula with no value)")
    return b'<%sc%s t="str"><%sv>%s</%sv></%sc>' % (
        prefix,
        attributes,
        prefix,
        text,
        prefix,
        prefix,
    )


def _hidden(data: bytes) -> tuple[set[int], set[int]]:
    """The hidden rows and columns, counted from 1."""
    rows, columns = set[int](), set[int]()
    for kind, attributes in _HIDDEN.findall(data) if b"hidden" in data else ():
        numbers = {k: int(v) for k, v in re.findall(rb"\b(r|min|max)=[\"'](\d+)", attributes)}
        if kind == b"row":
            rows.add(numbers.get(b"r", -len(rows)))
        else:
            columns.update(range(numbers.get(b"min", 1), min(numbers.get(b"max", 0), 2**14) + 1))
    return rows, columns


def _read_drawing(
    job: Job,
    package: Package,
    name: str,
    sheet: workbook.Sheet,
    hidden: tuple[set[int], set[int]],
    omissions: Omissions,
) -> None:
    root, parts = package.xml(name), package.related(name)
    drawings.prepare_shapes(root, omissions)
    for anchor in () if root is None else root:
        if _covers_only(anchor, "row", hidden[0]) or _covers_only(anchor, "col", hidden[1]):
            continue
        sheet.texts += filter(None, map(drawings.words, find(anchor, "txBody")))
        for each in find(anchor, "relIds"):
            sheet.texts.append(drawings.words(package.xml(parts.get(attribute(each, "dm")))))
        for each in find(anchor, "chart"):
            chart = package.xml(parts.get(attribute(each, "id")))
            titles = ", ".join(filter(None, map(drawings.words, find(chart, "title"))))
            _names, *values = rows = drawings.chart_rows(chart)
            sheet.texts.append(f"Chart: {titles}" if titles else "Chart")
            sheet.texts += [notation.table(rows)] * bool(values)
        for each in find(anchor, "blip") if job.figures else ():
            from mcp_resources.extraction.formats import image  # Pillow is slow to import.

            data = package.parts.get(parts.get(attribute(each, "embed"), ""), b"")
            sheet.pictures += image.embedded(job, data, sheet.name, sheet.number)


def _covers_only(anchor: Any, axis: str, hidden: set[int]) -> bool:
    ends = [int(each.text) + 1 for each in anchor.iterfind(f"*/{{*}}{axis}")]
    return bool(ends) and all(line in hidden for line in range(min(ends), max(ends) + 1))


def _pieces(data: bytes) -> Iterator[bytes]:
    """A sheet, or several sheets that share out its rows if it is large."""
    first = _ROW.search(data) if len(data) > PIECE_BYTES else None
    if not (first and (end := _END_OF_ROWS.search(data))):
        yield data
        return
    start = first.start()
    while start < end.start():
        stop = (_ROW.search(data, start + PIECE_BYTES, end.start()) or end).start()
        yield data[: first.start()] + data[start:stop] + data[end.start() :]
        start = stop


def _books(package: Package, main: str, shown: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    """Workbooks of about one piece each, which between them hold the sheets that are shown."""
    root, holder = package.required(main), find(package.required(main), "sheets")[0]
    shared = {name: data for name, data in package.parts.items() if name not in shown}
    shared = {name: data for name, data in shared.items() if "/media/" not in name}

    def book(batch: dict[str, bytes]) -> tuple[str, bytes]:
        holder[:] = [shown[name] for name in batch]
        return holder[0].get("name", ""), pack(shared | batch | {main: etree.tostring(root)})

    batch: dict[str, bytes] = {}
    size = 0
    for name in shown:
        for piece in _pieces(package.parts[name]):
            if batch and (name in batch or size + len(piece) > PIECE_BYTES):
                yield book(batch)
                batch, size = {}, 0
            batch[name], size = piece, size + len(piece)
    if batch:
        yield book(batch)
