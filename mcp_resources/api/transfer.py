"""``import/`` and ``export/``."""

from typing import Any, Literal

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.utils.translation import gettext as _
from pydantic import Field
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from mcp_resources.actions import permissions
from mcp_resources.actions.transfer import exporting, formats, importing
from mcp_resources.actions.transfer.runs import Kind, Step
from mcp_resources.api.entries import Draft, Resources, Templates
from mcp_resources.api.openapi_models import shape
from mcp_resources.api.viewsets import BaseViewSet, Operation
from mcp_resources.models import Entry
from mcp_resources.protocol.fields import WireModel
from mcp_resources.schemas.collections import CollectionSpec
from mcp_resources.schemas.connections import ConnectionSpec
from mcp_resources.schemas.datasources import ListedSource


class ImportOptions(WireModel):
    publish: bool = Field(False, description="Publish what has no status, and is not retired.")
    dry_run: bool = Field(False, description="Report what would change, and write nothing.")
    force: bool = Field(False, description="Widen access, replace owners, and overwrite edits.")


class ExportOptions(WireModel):
    format: formats.Format = "json"


class ImportChange(WireModel):
    kind: Kind
    name: str
    steps: list[Step]


class ImportReport(WireModel):
    dry_run: bool
    summary: str
    changes: list[ImportChange]
    unchanged: int
    notes: list[str]


def _listed(name: str, model: Any, **extra: Any) -> Any:
    return list[shape(name, model, **extra)] | None, None  # type: ignore[misc]


CatalogueFile = shape(
    "CatalogueFile",
    format=(Literal[1, 2], formats.FORMAT),
    resources=_listed("FileResource", Resources.New, draft=(Draft | None, None)),
    resource_templates=_listed("FileTemplate", Templates.New, draft=(Draft | None, None)),
    connections=(list[ConnectionSpec] | None, None),
    collections=(list[CollectionSpec] | None, None),
    data_sources=(list[ListedSource] | None, None),
)
_MEDIA_TYPES = tuple(formats.MEDIA_TYPES.values())


class Transfer(BaseViewSet):
    """The whole catalogue as one JSON or YAML file."""

    parser_classes = (MultiPartParser,)

    @Operation(CatalogueFile, ImportReport, ImportOptions, media_types=_MEDIA_TYPES)
    def import_file(self, request: Request) -> Response:
        """Import a catalogue file, all or nothing.

        Send it as the body, or as the field `file` of a multipart form.
        """
        permissions.require(request.user, "view", Entry)
        options = self.query(ImportOptions)
        if request.content_type.startswith("multipart/"):
            if (file := request.FILES.get("file")) is None:
                raise ValidationError({"file": _("Send the catalogue file under this name.")})
            data, name = file.read(), file.name or ""
        else:
            data = request.stream.read() if request.stream else b""
            name = "body.yaml" if "yaml" in request.content_type else ""
        report = importing.import_file(data, name, **options.model_dump(), user=request.user)
        return Response(
            {
                "dryRun": report.dry_run,
                "summary": report.summary,
                "changes": [change._asdict() for change in report.changes],
                "unchanged": report.unchanged,
                "notes": report.notes,
            }
        )

    @Operation(response=CatalogueFile, query=ExportOptions, media_types=_MEDIA_TYPES)
    def export_file(self, request: Request) -> HttpResponse:
        """Export the catalogue, with its content and without secrets."""
        format = self.query(ExportOptions).format
        return HttpResponse(
            exporting.export(format, user=request.user),
            content_type=formats.MEDIA_TYPES[format],
            headers={"Content-Disposition": f'attachment; filename="catalogue.{format}"'},
        )
