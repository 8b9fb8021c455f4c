"""Save and delete collections."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils.translation import gettext as _

from mcp_resources.actions import owners, permissions
from mcp_resources.actions.entries import tags_and_access
from mcp_resources.db import changes
from mcp_resources.models import Collection
from mcp_resources.schemas.collections import CollectionSpec
from mcp_resources.schemas.validation import validate


def save(data: Mapping[str, Any], collection: Collection | None = None, *, user: Any) -> Collection:
    """Create or change a collection. It applies at once."""
    collection = collection or Collection()
    permissions.require_to_save(user, collection)
    spec = validate(CollectionSpec, data)
    rule = tags_and_access.resolve_access([spec.access])[0] if spec.access else collection.access
    if owner := owners.chosen(spec.owner, collection, user):
        owners.check_collection_tags(collection, spec.tags, user)
    collection.owner = owner
    collection.slug, collection.title = spec.slug, spec.title
    collection.instructions = spec.instructions
    with changes.recording() as touched:
        try:
            tags_and_access.save_with_access(collection, rule)
        except IntegrityError:
            raise ValidationError({"slug": _("Another collection has this slug.")}) from None
        if spec.tags is not None:
            collection.tags.set(tags_and_access.tags_named(spec.tags).values())
        touched[changes.Kind.COLLECTION].add(collection.pk)
    return collection


def delete(collections: Iterable[Collection], *, user: Any) -> None:
    """Delete collections. Their entries stay."""
    collections = list(collections)
    permissions.require(user, "delete", Collection, *collections)
    with changes.recording() as touched:
        for collection in collections:
            touched[changes.Kind.COLLECTION].add(collection.pk)
            collection.delete()
