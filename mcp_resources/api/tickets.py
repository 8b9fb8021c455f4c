"""``POST /api/mcp/tickets/``."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from mcp_resources.api.authentication import AnyCredential
from mcp_resources.api.viewsets import BaseViewSet, Operation
from mcp_resources.auth import tickets
from mcp_resources.protocol.fields import WireModel


class Ticket(WireModel):
    ticket: str


class Tickets(BaseViewSet):
    """For websocket clients that cannot set a header: connect to `/mcp?ticket=…`."""

    # The Origin check does the work of a CSRF token, as it does for MCP itself.
    authentication_classes = (AnyCredential,)

    @Operation(response=Ticket)
    def create(self, request: Request) -> Response:
        """Trade any credential for a ticket, which is good once and for 60 seconds."""
        credential: Any = request.auth
        return Response({"ticket": tickets.issue(credential)})
