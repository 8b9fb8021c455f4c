"""A collection."""

from typing import Annotated, Any

from pydantic import StringConstraints

from mcp_resources.models import Collection
from mcp_resources.protocol.fields import Line, Slug, Storable, WireModel
from mcp_resources.schemas.access import AccessSpec, access_json
from mcp_resources.schemas.owners import Owner
from mcp_resources.schemas.tags import TagName


class CollectionSpec(WireModel):
    """A collection in the catalogue file's shape. None leaves tags or access as they are."""

    slug: Slug
    title: Line = ""
    instructions: Annotated[str, StringConstraints(max_length=100_000), Storable] = ""
    owner: Owner = None
    tags: list[TagName] | None = None
    access: AccessSpec | None = None

    @classmethod
    def of(cls, collection: Collection) -> "CollectionSpec":
        """A collection as it is now."""
        return cls.model_construct(
            slug=collection.slug,
            title=collection.title,
            instructions=collection.instructions,
            owner=collection.owner_name,
            tags=sorted(tag.name for tag in collection.tags.all()),
            access=AccessSpec.of(collection),
        )


def collection_json(collection: Collection) -> dict[str, Any]:
    """A collection as the API and catalogue files show it."""
    return CollectionSpec.of(collection).to_json() | {"access": access_json(collection)}
