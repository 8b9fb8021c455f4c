"""Rows as content: JSON or CSV, within the row limit and the size limit."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

from pydantic_core import from_json, to_json

from mcp_resources.core import conf, media
from mcp_resources.handlers.content import Content, Contents
from mcp_resources.handlers.context import ReadContext
from mcp_resources.protocol.fields import OUR_META_KEY

# Leading apostrophes match too, or an escaped "=1" would be the same as a stored "'=1".
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_READS_AS_ANOTHER_TYPE = re.compile(r"|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|NaN|Infinity")


@dataclass(frozen=True, slots=True)
class RawJson:
    """A value that is JSON already, and is written as it is."""

    text: str


def wants_csv(mime_type: str | None) -> bool:
    """Whether an entry's MIME type asks for CSV."""
    return media.base_mime_type(mime_type) == "text/csv"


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
        # CSV has no place for a truncation flag, and language models never see _meta.
        note = f"The table was cut after its first {limit:,} rows."
        contents.append(Content(note, mime_type="text/plain"))
    return Contents(contents)


def record(columns: Sequence[str], row: Sequence[Any]) -> str:
    """One row as a JSON object."""
    pairs = zip(columns, row, strict=True)
    return "{" + ",".join([f"{_json(name)}:{_json(value)}" for name, value in pairs]) + "}"


def _json(value: Any) -> str:
    if isinstance(value, RawJson):
        return value.text
    if isinstance(value, list):
        return f"[{','.join(map(_json, value))}]"
    return to_json(_plain(value), inf_nan_mode="strings", fallback=str).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime | time) and value.utcoffset():
        return value.isoformat()  # pydantic would round the offset to minutes.
    return value


def _csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    # Before Python 3.12, the csv module writes NULL and empty text alike.
    return (",".join(map(_cell, row)) + "\r\n" for row in chain([columns], rows))


def _cell(value: Any) -> str:
    """NULL is an empty cell. Text is quoted where it could be read as another type."""
    if value is None:
        return ""
    if is_text := isinstance(value := _plain(value), str):
        # A spreadsheet would run it. A negative number is not text, and stays a number.
        text = f"'{value}" if _FORMULA.match(value) else value
    elif (text := _json(value)).startswith('"') and not isinstance(value, RawJson):
        text = from_json(text)
    if _NEEDS_QUOTES.search(text) or (is_text and _READS_AS_ANOTHER_TYPE.fullmatch(text)):
        return '"' + text.replace('"', '""') + '"'
    return str(text)
