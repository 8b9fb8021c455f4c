"""Cursor pagination."""

from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from pydantic import Field
from rest_framework.exceptions import NotFound
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request

from mcp_resources.protocol.fields import WireModel


class Paging(WireModel):
    """The query of a list. An unknown filter is an error, because ignoring it matches every row."""

    cursor: str = Field("", description="From the `next` or `previous` link of a page.")
    limit: int = Field(100, ge=1, le=1000, description="Items a page.")


class Pages(CursorPagination):
    """Cursor pagination over a unique integer column."""

    def __init__(self, size: int, ordering: str) -> None:
        self.page_size, self.ordering = size, ordering

    def decode_cursor(self, request: Request) -> Any:
        try:
            cursor: Cursor | None = super().decode_cursor(request)
            if cursor is None or 0 <= int(cursor.position or "") < 2**63:
                return cursor
        except (NotFound, ValueError):
            pass
        raise ValidationError({"cursor": _("This is not a cursor from a page of this list.")})
