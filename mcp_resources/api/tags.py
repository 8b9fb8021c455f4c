"""``tags/``."""

from django.core.exceptions import ValidationError
from django.db.models import Count
from django.utils.translation import gettext as _
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from mcp_resources.actions import permissions, tags
from mcp_resources.api.openapi_models import read_only, shape
from mcp_resources.api.viewsets import CrudViewSet, Json, Operation, Paging
from mcp_resources.db.batching import batches
from mcp_resources.models import Entry, Tag
from mcp_resources.protocol.fields import Line, WireModel
from mcp_resources.schemas.tags import TagName, TagSpec
from mcp_resources.schemas.validation import validate


class TagFilters(Paging):
    name: Line | None = None


class Merge(WireModel):
    into: TagName = Field(description="The name of the tag to keep.")


class Tags(CrudViewSet):
    """Labels on entries, by which collections select. A change applies at once."""

    model, Filters = Tag, TagFilters
    New = shape("NewTag", TagSpec)
    Patch = shape("TagPatch", TagSpec, partial=True)
    Shape = Summary = shape(
        "Tag", TagSpec, id=read_only(int), entries=read_only(int, "How many entries have it.")
    )

    def represent(self, row: Tag) -> Json:
        return self.summarise([row])[0]

    def summarise(self, page: list[Tag]) -> list[Json]:
        counts: dict[int, int] = {}
        for batch in batches(page):
            links = Entry.tags.through.objects.filter(tag__in=batch)
            links = permissions.accessible(self.request.user, links)
            counts.update(links.values_list("tag").annotate(Count("tag")))
        return [{"id": t.pk, "name": t.name, "entries": counts.get(t.pk, 0)} for t in page]

    def save(self, fields: Json, row: Tag | None = None) -> Tag:
        name = validate(TagSpec, ({"name": row.name} if row else {}) | fields).name
        return tags.save(name, row, user=self.request.user)

    def remove(self, row: Tag) -> None:
        tags.delete([row], user=self.request.user)

    @Operation(request=Merge, response="Shape")
    def merge(self, request: Request, id: str) -> Response:
        """Give its entries and collections another tag, and delete it. Answers with that tag."""
        with self.changing(id) as tag:
            name = validate(Merge, dict(request.data)).into
            if (kept := self.rows().filter(name=name).first()) is None:
                raise ValidationError({"into": _('There is no tag "%s".') % name})
            tags.merge([tag], kept, user=request.user)
        return self.reply(kept)
