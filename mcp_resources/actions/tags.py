"""Add, rename, merge and delete tags. Each applies at once, to entries and collections alike."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import bulk, tags_and_access
from mcp_resources.db import changes
from mcp_resources.db.batching import batches
from mcp_resources.models import Collection, Entry, Event, Tag
from mcp_resources.schemas.tags import TagSpec
from mcp_resources.schemas.validation import validate


def save(name: str, tag: Tag | None = None, *, user: Any) -> Tag:
    """Create a tag, or rename one."""
    pk = tag.pk if tag else None
    permissions.require_to_save(user, tag or Tag())
    saved = Tag(pk=pk, name=validate(TagSpec, {"name": name}).name)
    if tag and tag.name == saved.name:
        return tag
    try:
        with changes.recording() as touched:
            saved.save(force_update=bool(pk))
            entries = _locked_entries([saved])
            names = bulk.related_values(Entry.tags, "tag__name", entries)
            bulk.update(entries)
            details = {entry: ", ".join(sorted(names[entry])) for entry in entries}
            tags_and_access.record(Event.Action.TAGGED, details, user)
            touched[changes.Kind.COLLECTION].update(saved.collections.values_list("pk", flat=True))
    except IntegrityError:
        message = _('The tag "%s" exists already. To join two tags, merge them.') % saved.name
        raise ValidationError({"name": message}) from None
    return saved


def merge(tags: Iterable[Tag], into: Tag, *, user: Any) -> None:
    """Give ``into`` to the entries and collections that have these tags, and delete the tags."""
    merged = [tag for tag in tags if tag.pk != into.pk]
    permissions.require(user, "change", into)
    permissions.require(user, "delete", Tag, *merged)
    _replace(merged, {into.name: into.pk}, user)


def delete(tags: Iterable[Tag], *, user: Any) -> None:
    """Delete tags, and take them off entries and collections."""
    tags = list(tags)
    permissions.require(user, "delete", Tag, *tags)
    _replace(tags, {}, user)


def _replace(old: list[Tag], new: Mapping[str, int], user: Any) -> None:
    dropped = {tag.name for tag in old}
    with changes.recording() as touched:
        entries = _locked_entries(old)
        names = bulk.related_values(Entry.tags, "tag__name", entries)
        wanted = {entry: (names[entry] - dropped) | new.keys() for entry in entries}
        bulk.update(tags_and_access.write_tags(wanted, user=user))
        for batch in batches(old):
            for collection in Collection.objects.filter(tags__in=batch).distinct():
                collection.tags.add(*new.values())
                touched[changes.Kind.COLLECTION].add(collection.pk)
            Tag.objects.filter(pk__in=[tag.pk for tag in batch]).delete()


def _locked_entries(tags: list[Tag]) -> list[Entry]:
    found: dict[int, Entry] = {}
    for batch in batches(tags):
        tagged = Entry.tags.through.objects.filter(tag__in=batch).values("entry_id")
        entries = Entry.objects.filter(pk__in=tagged).only("address", "edits", "live")
        found |= {entry.pk: entry for entry in entries.order_by("pk").select_for_update()}
    return list(found.values())
