"""``datasources/``, with their documents."""

from datetime import datetime
from typing import Any, Literal

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import Field
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from mcp_resources.actions import datasources, documents
from mcp_resources.actions.entries import editing
from mcp_resources.api.openapi_models import read_only, shape
from mcp_resources.api.viewsets import CrudViewSet, Json, Operation, Paging, get_or_404
from mcp_resources.models import DataSource, Document
from mcp_resources.protocol.digests import json_digest
from mcp_resources.protocol.fields import Line, WireModel
from mcp_resources.schemas.datasources import SourceSpec, source_json
from mcp_resources.schemas.entries import Status
from mcp_resources.schemas.times import timestamp
from mcp_resources.schemas.validation import without_nulls

State = Literal["queued", "indexing", "indexed", "failed"]


class SourceFilters(Paging):
    slug: Line | None = None
    status: Status | None = None


class DocumentFilters(Paging):
    state: State | None = None


class DocumentFiles(WireModel):
    files: list[bytes] = Field(
        min_length=1, description="Each takes the place of the document of its name."
    )


class AddedDocuments(WireModel):
    queued: list[str]
    unchanged: list[str]
    refused: dict[str, str] = Field(description="The reason for each file name.")


DocumentShape = shape(
    "Document",
    id=read_only(int),
    name=read_only(str),
    state=read_only(State),
    error=read_only(str),
    size=read_only(int | None),
    pages=read_only(int | None),
    unread=read_only(list[str], "The parts that could not be read."),
    hidden=read_only(list[str], "The hidden content that was left out."),
    indexed_at=read_only(datetime | None),
)
SkippedShape = shape("SkippedFile", name=read_only(str), reason=read_only(str))


class DataSources(CrudViewSet):
    """Sets of documents that are indexed for search. A change applies at once."""

    model, Filters = DataSource, SourceFilters
    New = shape("NewDataSource", SourceSpec)
    Patch = shape("DataSourcePatch", SourceSpec, partial=True)
    Shape = Summary = shape(
        "DataSource",
        SourceSpec,
        id=read_only(int),
        status=read_only(Status),
        synced_at=read_only(datetime | None),
        sync_error=read_only(str),
        problems=read_only(list[str], "Why clients get nothing of it, or none of its figures."),
    )

    def get_parsers(self) -> Any:
        uploading = self.action_map.get("post") == "add_documents"
        return [MultiPartParser()] if uploading else super().get_parsers()

    def rows(self) -> QuerySet[DataSource]:
        sources = super().rows().select_related("follows", "owner").defer("follows__config")
        return sources.prefetch_related("groups")

    def represent(self, row: DataSource) -> Json:
        return self.summarise([row])[0]

    def summarise(self, page: list[DataSource]) -> list[Json]:
        found = datasources.problems(page, user=self.request.user)
        return [
            {
                "id": row.pk,
                **source_json(row),
                "status": str(row.status),
                "syncedAt": timestamp(row.synced_at),
                "syncError": row.sync_error,
                "problems": found[row.pk],
            }
            for row in page
        ]

    def etag(self, row: DataSource) -> str:
        # Fields that a background sync changes are left out, or edits would conflict with it.
        return json_digest([row.pk, source_json(row), str(row.status)])[:20]

    def save(self, fields: Json, row: DataSource | None = None) -> DataSource:
        if row is not None and editing.is_only_access(fields):
            access = editing.with_complete_access(fields, row)["access"]
            datasources.restrict([row], access, user=self.request.user)
            row.refresh_from_db()
            return row
        if row is not None:
            fields = source_json(row) | editing.with_complete_access(fields, row)
        return datasources.save(without_nulls(fields), row, user=self.request.user)

    def remove(self, row: DataSource) -> None:
        datasources.delete([row], user=self.request.user)

    @Operation(response="Shape")
    def publish(self, request: Request, id: str) -> Response:
        """Show it to clients."""
        with self.changing(id) as source:
            datasources.publish([source], user=request.user)
        return self.reply(source)

    @Operation(response="Shape")
    def retire(self, request: Request, id: str) -> Response:
        """Take it away from clients, and keep everything."""
        with self.changing(id) as source:
            datasources.retire([source], user=request.user)
        return self.reply(source)

    @Operation(response="Shape", status=202)
    def sync(self, request: Request, id: str) -> Response:
        """Sync it with the entry that it follows, in the background."""
        source = self.find(id)
        if not datasources.sync_now([source], user=request.user):
            raise ValidationError({"follows": _("This data source follows no published entry.")})
        return self.reply(source, 202)

    @Operation(response=DocumentShape, query=DocumentFilters, paged=True)
    def list_documents(self, request: Request, id: str) -> Response:
        """List the documents, with the state of their indexing."""
        source, filters = self.find(id), self.query(DocumentFilters)
        found = source.documents.filter(**({"state": filters.state} if filters.state else {}))
        return self.page(found, filters, lambda page: [_document_json(each) for each in page])

    @Operation(response=SkippedShape, query=Paging, paged=True)
    def list_skipped(self, request: Request, id: str) -> Response:
        """List the files of the followed folder that are no documents, with the reason."""
        return self.page(
            self.find(id).skipped_files.all(),
            self.query(Paging),
            lambda page: [{"name": each.name, "reason": each.reason} for each in page],
        )

    @Operation(DocumentFiles, AddedDocuments, status=202, media_types=["multipart/form-data"])
    def add_documents(self, request: Request, id: str) -> Response:
        """Upload documents, which are indexed in the background."""
        source = self.find(id)
        if not (files := request.FILES.getlist("files")):
            raise ValidationError({"files": _("Send at least one file under this name.")})
        added = documents.add(source, files, user=request.user)
        return Response(added._asdict() | {"refused": dict(added.refused)}, 202)

    @Operation(status=204)
    def destroy_document(self, request: Request, id: str, document: str) -> Response:
        """Delete a document. A followed file comes back with the next sync."""
        found = self.find(id).documents
        documents.remove(found.filter(pk=get_or_404(found, pk=document).pk), user=request.user)
        return Response(status=204)


def _document_json(document: Document) -> Json:
    return {
        "id": document.pk,
        **{name: getattr(document, name) for name in ("name", "state", "error", "size", "pages")},
        "unread": document.unread,
        "hidden": document.hidden,
        "indexedAt": timestamp(document.indexed_at),
    }
