"""Workbooks of Excel 2003 and earlier, as [MS-XLS] defines them."""

import struct
from collections.abc import Iterator

import olefile

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import workbook
from mcp_resources.extraction.formats.omissions import (
    COMMENT,
    HIDDEN_COLUMN,
    HIDDEN_ROW,
    HIDDEN_SHEET,
    Omissions,
)
from mcp_resources.extraction.values import Extraction, Job, Unreadable

_BOF, _EOF, _FILE_PASS, _BOUND_SHEET, _CONTINUE = 0x809, 0x0A, 0x2F, 0x85, 0x3C
_ROW, _COLUMNS, _NOTE, _OBJECT, _TEXT_OBJECT = 0x208, 0x7D, 0x1C, 0x5D, 0x1B6
_CHART, _PICTURE, _TICK_BOX, _COMMENT = 5, 8, 11, 25


def read(job: Job) -> Extraction:
    file, omissions = olefile.OleFileIO(job.data), Omissions()
    unicode = file.exists("Workbook")
    stream = file.openstream("Workbook" if unicode else "Book").read()
    sheets, pages = [], 0
    for kind, body in _records(stream, 0):
        if kind == _FILE_PASS:
            raise Unreadable(formats.ENCRYPTED)
        if kind == _BOUND_SHEET:
            pages += 1
            if body[4] & 3:
                omissions.hide(HIDDEN_SHEET)
                continue
            name = _string(body[7:]) if unicode else body[7:].decode("cp1252", "replace")
            sheets.append(sheet := workbook.Sheet(name[: body[6]], pages))
            _survey(stream, int.from_bytes(body[:4], "little"), sheet, omissions)
    books = [(first.name, job.data) for first in sheets[:1]]
    return workbook.convert(job, books, sheets, pages, omissions)


def _records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """The records of one sheet, or of the workbook's own part."""
    depth = 0
    while offset + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, offset)
        yield kind, stream[offset + 4 : (offset := offset + 4 + size)]
        if not (depth := depth + (kind == _BOF) - (kind == _EOF)):
            return


def _string(body: bytes) -> str:
    return body[1:].decode("utf-16-le" if body[0] & 1 else "latin-1", "replace")


def _survey(stream: bytes, offset: int, sheet: workbook.Sheet, omissions: Omissions) -> None:
    """Count what a sheet hides, and read its text boxes."""
    shape = missing = kind = 0
    for kind, body in _records(stream, offset):
        if kind == _ROW and len(body) > 12:
            omissions.hide(HIDDEN_ROW, bool(body[12] & 0x20))
        elif kind == _COLUMNS and body[8] & 1:
            first, last = struct.unpack_from("<HH", body)
            omissions.hide(HIDDEN_COLUMN, last - first + 1)
        elif kind == _NOTE:
            omissions.hide(COMMENT)
        elif kind == _OBJECT and (shape := body[4]) in (_CHART, _PICTURE):
            what = "a chart" if shape == _CHART else "a picture"
            sheet.texts.append(omissions.unread(f"{what} on the sheet {sheet.name}"))
        elif kind == _TEXT_OBJECT and shape not in (_COMMENT, _TICK_BOX):
            if missing := int.from_bytes(body[10:12], "little"):
                sheet.texts.append("")
        elif kind == _CONTINUE and missing > 0:
            sheet.texts[-1] += (text := _string(body))
            missing -= len(text)
    if kind != _EOF:
        sheet.texts.append(
            omissions.unread(f"the rest of the sheet {sheet.name}, which is damaged")
        )
