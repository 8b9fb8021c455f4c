"""Which entries have their back end's content in the index."""

from typing import NamedTuple

from django.db.models import OuterRef, Q, Subquery

from mcp_resources.catalogue.loading import LiveEntry, load_entries
from mcp_resources.core import conf
from mcp_resources.handlers import registry
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.models import ContentIndex, Entry, Version


class Progress(NamedTuple):
    """How far the index has come with an entry's content."""

    indexed: bool | None
    version_id: int | None
    is_complete: bool
    revision: int

    def is_whole(self, entry: LiveEntry) -> bool:
        """Whether a sweep of the live version has been read to its end."""
        return self.is_complete and self.version_id == entry.version_id


def is_copied(handler: ResourceHandler | None, indexed: bool | None, is_template: bool) -> bool:
    """Whether the indexer reads an entry. ``indexed`` is its field, or None for the default."""
    if handler is None or not (has_back_end(handler) and handler.is_indexed(indexed)):
        return False
    # Within the site's context, even the same row can be another tenant's.
    if conf.current().HANDLER_CONTEXT and not handler.shared:
        return False
    return not is_template or handler.enumerates


def copied_entry(entry_id: int) -> LiveEntry | None:
    """The entry, if the indexer reads it."""
    if (entry := load_entries([entry_id]).get(entry_id)) is None:
        return None
    indexed = Version.objects.filter(pk=entry.version_id).values_list("indexed", flat=True).first()
    return entry if is_copied(entry.handler, indexed, entry.template is not None) else None


def live_versions() -> dict[int, int]:
    """The live version of each entry that the indexer reads."""
    in_use = filter(None, map(registry.find, _types_in_use()))
    handlers = list(filter(has_back_end, in_use))
    by_default = Q(live__indexed=None, live__type__in=[h.type for h in handlers if h.indexed])
    entries = Entry.objects.filter(
        Q(live__indexed=True) | by_default,
        live__type__in=[handler.type for handler in handlers],
        status=Entry.Status.PUBLISHED,
    )
    rows = entries.values_list("pk", "live_id", "live__type", "live__indexed", "kind", "address")
    return {
        pk: version_id
        for pk, version_id, type, indexed, kind, address in rows
        if is_copied(registry.serving(type, address), indexed, kind == Entry.Kind.TEMPLATE)
    }


def progress() -> dict[int, Progress]:
    """Each entry that has content in the index, by id."""
    field = Entry.objects.filter(pk=OuterRef("pk")).values("live__indexed")
    rows = ContentIndex.objects.annotate(indexed=Subquery(field))
    return {pk: Progress(*rest) for pk, *rest in rows.values_list("pk", *Progress._fields)}


def has_back_end(handler: ResourceHandler) -> bool:
    """False if the content reaches the index with its entry, or with its data source."""
    return not (handler.content_field or handler.data_source_role)


def _types_in_use() -> list[str]:
    """Each by one step in an index, since DISTINCT would read all of it at every poll."""
    names = Version.objects.order_by("type").values_list("type", flat=True)
    found = list(names[:1])
    while found and (name := names.filter(type__gt=found[-1]).first()):
        found.append(name)
    return found
