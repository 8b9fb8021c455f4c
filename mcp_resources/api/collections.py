"""``collections/``."""

from django.db.models import QuerySet

from mcp_resources.actions import collections
from mcp_resources.actions.entries import editing
from mcp_resources.api.openapi_models import read_only, shape
from mcp_resources.api.viewsets import CrudViewSet, Json, Paging
from mcp_resources.models import Collection
from mcp_resources.protocol.fields import Line
from mcp_resources.schemas.collections import CollectionSpec, collection_json
from mcp_resources.schemas.validation import without_nulls


class CollectionFilters(Paging):
    slug: Line | None = None


class Collections(CrudViewSet):
    """Selections by tag, each served at `/mcp/<slug>`. A change applies at once."""

    model, Filters = Collection, CollectionFilters
    New = shape("NewCollection", CollectionSpec)
    Patch = shape("CollectionPatch", CollectionSpec, partial=True)
    Shape = Summary = shape("Collection", CollectionSpec, id=read_only(int))

    def rows(self) -> QuerySet[Collection]:
        return super().rows().prefetch_related("tags", "groups", "owner")

    def represent(self, row: Collection) -> Json:
        return {"id": row.pk, **collection_json(row)}

    def save(self, fields: Json, row: Collection | None = None) -> Collection:
        if row is not None:
            fields = collection_json(row) | editing.with_complete_access(fields, row)
        return collections.save(without_nulls(fields), row, user=self.request.user)

    def remove(self, row: Collection) -> None:
        collections.delete([row], user=self.request.user)
