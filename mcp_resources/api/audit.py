"""``audit/``."""

from typing import Literal

from django.conf import settings
from django.utils import timezone
from pydantic import AwareDatetime, Field
from rest_framework.request import Request
from rest_framework.response import Response

from mcp_resources.actions import audit
from mcp_resources.api.viewsets import BaseViewSet, Json, Operation, Paging
from mcp_resources.models import Audit
from mcp_resources.protocol.fields import WireModel
from mcp_resources.schemas.times import timestamp

Action = Literal["read", "fetch", "prompt", "page", "search"]
Outcome = Literal["ok", "refused", "not found", "bad value", "cancelled", "failed"]
_NO_NUL = r"^[^\x00]+$"


class AuditFilters(Paging):
    user: str | None = Field(None, pattern=_NO_NUL, description="A username.")
    uri: str | None = Field(None, min_length=1)
    entry: int | None = Field(None, ge=1, lt=2**63, description="An entry's id.")
    client: str | None = Field(None, pattern=_NO_NUL)
    credential: str | None = Field(None, pattern=_NO_NUL)
    action: Action | None = None
    outcome: Outcome | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


class AuditRow(WireModel):
    id: int
    time: str = Field(description="The first of these reads.")
    count: int = Field(description="How many identical reads there were in that minute.")
    user: str | None
    credential: str | None = Field(description="How a token starts, or an OAuth client's id.")
    client: str | None = Field(description="The name of the token or the OAuth client.")
    address: str | None
    collection: str | None
    action: Action
    outcome: Outcome
    uri: str | None
    entry: int | None
    version: str | None
    query: str | None


class AuditTrail(BaseViewSet):
    """Who read, fetched or searched what. It needs the permission `view_audit`."""

    @Operation(response=AuditRow, query=AuditFilters, paged=True)
    def list(self, request: Request) -> Response:
        """List, newest first."""
        filters = self.query(AuditFilters)
        chosen = filters.model_dump(exclude=set(Paging.model_fields), exclude_none=True)
        if not settings.USE_TZ:
            times = chosen.keys() & {"since", "until"}
            chosen |= {name: timezone.make_naive(chosen[name]) for name in times}
        rows = audit.trail(request.user, **chosen)
        return self.page(rows, filters, lambda page: [_represent(row) for row in page], "-id")


def _represent(row: Audit) -> Json:
    texts = {
        "user": row.username,
        **{name: getattr(row, name) for name in ("credential", "client", "address", "collection")},
        **{name: getattr(row, name) for name in ("action", "outcome", "uri", "version", "query")},
    }
    known = {"id": row.pk, "time": timestamp(row.at), "count": row.count, "entry": row.entry_id}
    return known | {name: text or None for name, text in texts.items()}
