"""Excel workbooks: a section for each sheet, and a line for each row."""

from collections.abc import Iterator
from datetime import datetime, time
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.drawings import find_images

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import image, office
from mcp_resources.extraction.values import Extraction, Job, Section


def read(job: Job) -> Extraction:
    file = office.archive(job, streamed=True)
    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    found, length, zipped = Extraction(pages=len(book.worksheets)), 0, ZipFile(file)
    formats.check_pages(job, len(book.worksheets))
    for number, sheet in enumerate(book.worksheets, 1):
        # Some programs write a wrong size, which would cut rows off or pad them without end.
        sheet.reset_dimensions()
        lines = [f"## {sheet.title}"]
        for values in sheet.iter_rows(values_only=True):
            if line := office.row(map(_shown, values)):
                lines.append(line)
                formats.check_length(job, length := length + len(line))
        found.sections.append(Section("\n".join(lines), number))
        for data in _images(zipped, sheet._worksheet_path) if job.figures else ():
            found.pictures += image.embedded(job, data, sheet.title, number)
    return found


def _shown(value: Any) -> Any:
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def _images(zipped: ZipFile, sheet_path: str) -> Iterator[bytes]:
    # A workbook that is read row by row does not load its drawings.
    if (path := get_rels_path(sheet_path)) in zipped.NameToInfo:
        for drawing in get_dependents(zipped, path).find(SpreadsheetDrawing._rel_type):
            for each in find_images(zipped, drawing.target)[1]:
                yield each.ref.getvalue()
