"""``connections/``."""

from dataclasses import asdict

from django.db.models import QuerySet
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from mcp_resources.actions import connections
from mcp_resources.api.openapi_models import read_only, shape
from mcp_resources.api.viewsets import CrudViewSet, Json, Operation, Paging
from mcp_resources.models import Connection
from mcp_resources.protocol.fields import Line, WireModel
from mcp_resources.schemas.connections import ConnectionSpec


class ConnectionFilters(Paging):
    name: Line | None = None
    scheme: Line | None = None


class TestOutcome(WireModel):
    ok: bool
    unverified: bool = Field(description="The server was reached, and its answer proves nothing.")
    message: str
    host_key: str = Field(description="An SFTP server's key. To confirm it, PATCH it as `hostKey`.")


class Connections(CrudViewSet):
    """A back end's address and credentials. `secret` and `passphrase` are never sent back."""

    model, Filters = Connection, ConnectionFilters
    New = shape("NewConnection", ConnectionSpec)
    Patch = shape("ConnectionPatch", ConnectionSpec, partial=True)
    Shape = Summary = shape(
        "Connection",
        ConnectionSpec,
        without=["secret", "passphrase"],
        id=read_only(int),
        lacks_secret=read_only(bool, "Whether it signs in and has no secret yet."),
    )

    def rows(self) -> QuerySet[Connection]:
        return super().rows().select_related("owner")

    def represent(self, row: Connection) -> Json:
        return {"id": row.pk, **ConnectionSpec.of(row).to_json(), "lacksSecret": row.lacks_secret}

    def save(self, fields: Json, row: Connection | None = None) -> Connection:
        current = ConnectionSpec.of(row).to_json() if row else {}
        return connections.save(current | fields, row, user=self.request.user)

    def remove(self, row: Connection) -> None:
        connections.delete([row], user=self.request.user)

    @Operation(response=TestOutcome)
    def test(self, request: Request, id: str) -> Response:
        """Reach the server and sign in, as a read would."""
        outcome = connections.test(self.find(id), user=request.user)
        return Response(TestOutcome.model_construct(**asdict(outcome)).model_dump(by_alias=True))
