"""The audit trail as a CSV file."""

import csv
import io
from collections.abc import AsyncIterator, Iterator
from datetime import UTC

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse

from mcp_resources.actions import audit
from mcp_resources.admin.audit import pages
from mcp_resources.admin.base import ActionAdmin
from mcp_resources.models import Audit

ROWS_PER_QUERY = 2000

_TEXTS = (
    "credential",
    "client",
    "address",
    "collection",
    "action",
    "outcome",
    "uri",
    "version",
    "query",
)
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def download(model_admin: ActionAdmin, request: HttpRequest) -> HttpResponseBase:
    """Every row that matches the page's filters, in constant memory."""
    form = pages.FilterForm(request.GET)
    if not form.is_valid():
        return pages.trail(model_admin, request)
    chunks = _chunks(form.rows(request.user))
    return StreamingHttpResponse(
        # Django gathers the whole of an iterator that is not of its server's kind.
        _on_a_thread(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="audit.csv"'},
    )


def _chunks(rows: QuerySet[Audit]) -> Iterator[str]:
    # Without the byte order mark, Excel reads the file in the computer's own encoding.
    yield "\ufeff" + ",".join(("time", "count", "entry", "user", *_TEXTS)) + "\r\n"
    remaining = rows
    while batch := list(remaining[:ROWS_PER_QUERY]):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cells, batch))
        yield text.getvalue()
        remaining = audit.after(rows, batch[-1])


async def _on_a_thread(chunks: Iterator[str]) -> AsyncIterator[str]:
    while chunk := await sync_to_async(lambda: next(chunks, ""))():
        yield chunk


def _cells(row: Audit) -> list[object]:
    time = row.at.astimezone(UTC).isoformat(timespec="seconds")
    texts = (getattr(row, name) for name in ("username", *_TEXTS))
    return [time, row.count, row.entry_id, *map(_as_text, texts)]


def _as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if is_formula else text
