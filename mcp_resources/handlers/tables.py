"""Rows as content: JSON or CSV, within the row limit and the size limit."""

import base64
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from mcp_resources import conf, media
from mcp_resources.handlers.content import Content, Contents
from mcp_resources.handlers.context import ReadContext
from mcp_resources.protocol.fields import OUR_META_KEY

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def wants_csv(mime_type: str | None) -> bool:
    """Whether an entry's MIME type asks for CSV."""
    return media.essence(mime_type) == "text/csv"


def rows_wanted() -> int:
    """How many rows to fetch: one past the limit, which shows that some were cut."""
    return conf.current().MAX_ROWS + 1


def table(ctx: ReadContext, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Contents:
    """The rows up to the limit, and whether there were more."""
    limit, rows = conf.current().MAX_ROWS, iter(rows)
    as_csv = wants_csv(ctx.mime_type)
    kept = islice(rows, limit)
    pieces, size = [], 0
    for piece in _csv_lines(columns, kept) if as_csv else (record(columns, row) for row in kept):
        size += len(piece)
        ctx.check_size(size)
        pieces.append(piece)
    cut = next(rows, None) is not None
    meta = {OUR_META_KEY: {"truncated": True, "maxRows": limit}} if cut else None
    if not as_csv:
        text = f'{{"rows":[{",".join(pieces)}],"truncated":{"true" if cut else "false"}}}'
        return Contents([Content(text, meta=meta)])
    contents = [Content("".join(pieces), meta=meta)]
    if cut:
        # CSV has no place for it, and models never see _meta.
        note = f"The table was cut after its first {limit:,} rows."
        contents.append(Content(note, mime_type="text/plain"))
    return Contents(contents)


def record(columns: Sequence[str], row: Sequence[Any]) -> str:
    """One row as a JSON object."""
    return _json(dict(zip(columns, map(_plain, row), strict=True)))


def _json(value: Any) -> str:
    return to_json(value, inf_nan_mode="null", fallback=str).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return list(map(_plain, value)) if isinstance(value, list) else value


def _csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line)
    for part in ([columns], rows):
        for row in part:
            writer.writerow(map(_cell, row))
            yield line.getvalue()
            line.seek(0)
            line.truncate()


def _cell(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, str):
        # A spreadsheet would run it. A negative number is not text, and stays a number.
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, dict | list | bool):
        return _json(value)
    return to_jsonable_python(value, fallback=str)
