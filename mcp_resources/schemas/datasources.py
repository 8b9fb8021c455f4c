"""A data source."""

from typing import Annotated, Any

from pydantic import Field, StringConstraints

from mcp_resources.models import DataSource
from mcp_resources.protocol.fields import Line, Slug, Storable, WireModel
from mcp_resources.schemas.access import AccessSpec, access_json
from mcp_resources.schemas.entries import Status
from mcp_resources.schemas.owners import Owner, owner_json
from mcp_resources.schemas.validation import Encoding


class SourceSpec(WireModel):
    """A data source. ``follows`` is an entry's address. None leaves access as it is."""

    slug: Slug
    title: Line = ""
    description: Annotated[str, StringConstraints(max_length=100_000), Storable] = ""
    owner: Owner = None
    access: AccessSpec | None = None
    follows: Annotated[str, Storable] | None = None
    sync_minutes: int = Field(60, ge=1, le=366 * 24 * 60)
    encoding: Encoding = ""

    @classmethod
    def of(cls, source: DataSource) -> "SourceSpec":
        """A data source as it is now."""
        return cls.model_construct(
            slug=source.slug,
            title=source.title,
            description=source.description,
            owner=source.owner_name,
            access=AccessSpec.of(source),
            follows=source.follows.address if source.follows else None,
            sync_minutes=source.sync_minutes,
            encoding=source.encoding,
        )


class ListedSource(SourceSpec):
    """A data source in a catalogue file. Without ``follows``, one that exists keeps its own."""

    status: Status | None = None


def source_json(source: DataSource) -> dict[str, Any]:
    """A data source as JSON. Defaults are included, so that an import applies them."""
    fields = SourceSpec.of(source).model_dump(mode="json", by_alias=True, exclude={"owner"})
    return fields | owner_json(source) | {"access": access_json(source)}
