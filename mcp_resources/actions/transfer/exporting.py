"""Write the catalogue as a file that imports again, and whose diffs are small."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any

import pydantic
from django.db.models import prefetch_related_objects

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import bulk, drafts, times
from mcp_resources.actions.transfer import formats
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import uploads
from mcp_resources.db.batching import batches
from mcp_resources.handlers import registry
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.definition import Definition, stored_json
from mcp_resources.models import Collection, Connection, DataSource, DeferredEdit, Entry, Version
from mcp_resources.schemas.access import access_json
from mcp_resources.schemas.collections import collection_json
from mcp_resources.schemas.connections import ConnectionSpec
from mcp_resources.schemas.datasources import source_json
from mcp_resources.schemas.entries import ADDRESS_KEYS, in_order
from mcp_resources.schemas.owners import owner_json
from mcp_resources.schemas.times import times_json


def export(format: formats.Format = "json", *, user: Any) -> Iterator[bytes]:
    """The catalogue file, in pieces. It has the sections that the user may view."""
    permissions.require(user, "view", Entry)
    sections: dict[str, Iterable[Any]] = {
        "resources": _entries(Entry.Kind.RESOURCE, user),
        "resourceTemplates": _entries(Entry.Kind.TEMPLATE, user),
    }
    if permissions.allows(user, "view", Collection):
        found = (
            permissions.accessible(user, Collection.objects.all())
            .prefetch_related("tags", "groups", "owner")
            .in_bulk(field_name="slug")
        )
        sections["collections"] = [collection_json(found[slug]) for slug in sorted(found)]
    if permissions.allows(user, "view", Connection):
        named = permissions.accessible(user, Connection.objects.all()).in_bulk(field_name="name")
        sections["connections"] = [ConnectionSpec.of(named[key]).to_json() for key in sorted(named)]
    if permissions.allows(user, "view", DataSource):
        sources = (
            permissions.accessible(user, DataSource.objects.all())
            .select_related("follows", "owner")
            .prefetch_related("groups")
        )
        sections["dataSources"] = [
            in_order(source_json(source) | {"status": str(source.status)})
            for source in sorted(sources, key=lambda source: source.slug)
        ]
    return formats.render(sections, format)


def definition_json(
    entry: Entry, version: Version | DeferredEdit | None = None, *, must_load: bool = True
) -> dict[str, Any]:
    """A draft or a version with its upload's content, even if its type is gone.

    Without ``must_load``, a file that cannot be read is shown as its digest and size.
    """
    try:
        data = Definition.of(entry, version).to_json()
    except pydantic.ValidationError:
        data = stored_json(entry, version)
    if handler := registry.find(data["type"]):
        data["config"] = handler.without_fetched(data["config"])
    if sha256 := (version or entry).upload_id:
        try:
            data["config"] = {key: _content(value, sha256) for key, value in data["config"].items()}
        except ReadError as error:
            if must_load:
                raise ReadError(f"{entry.address}: {error}") from error
    return data


def _content(value: Any, sha256: str) -> Any:
    """A config's value, or if it refers to this upload, the content in base64."""
    if not (isinstance(value, dict) and value.get("sha256") == sha256):
        return value
    if Files.is_reference(value):
        return Files.stored(value).portable()
    return base64.b64encode(uploads.load(sha256)).decode()


def states_json(entries: list[Entry]) -> dict[int, dict[str, Any]]:
    """The owner, tags, access, status and times of each entry, in at most three queries."""
    prefetch_related_objects([entry for entry in entries if entry.owner_id], "owner")
    tags = bulk.related_values(Entry.tags, "tag__name", entries)
    groups = bulk.related_values(Entry.groups, "group__name", entries)
    return {
        entry.pk: {
            **owner_json(entry),
            "tags": sorted(tags[entry]),
            "access": access_json(entry, groups[entry]),
            "status": str(entry.status),
            **times_json(entry),
        }
        for entry in entries
    }


def _entries(kind: Entry.Kind, user: Any) -> Iterator[dict[str, Any]]:
    rows = permissions.accessible(user, Entry.objects.filter(kind=kind))
    # Sorted here, since each database has a collation of its own.
    order = sorted(rows.values_list("address", "pk"))
    for ids in batches(pk for _address, pk in order):
        found = Entry.objects.select_related("live").in_bulk(ids)
        entries = [found[pk] for pk in ids if pk in found and not _is_orphan(found[pk])]
        states = states_json(entries)
        deferred, scheduled = drafts.deferred_edits(entries), times.scheduled_digests(entries)
        for entry in entries:
            data, edit = definition_json(entry, entry.live), deferred.get(entry.pk)
            edited = edit is not None or entry.has_unpublished_changes
            # A draft that waits beside a live version is the earlier of two edits.
            last = None if entry.has_unpublished_changes else edit
            if edited and (draft := definition_json(entry, last)) != data:
                data["draft"] = {k: v for k, v in draft.items() if k not in ADDRESS_KEYS}
            state = states[entry.pk]
            if entry.status == Entry.Status.PUBLISHED and entry.is_embargoed:
                # Beside the live version, the time would hold that back on another site.
                data.get("draft", {})["publishAt"] = state.pop("publishAt")
            elif entry.live is None and scheduled.get(entry.pk) == entry.digest:
                state["status"] = str(Entry.Status.PUBLISHED)
            yield in_order(data | state)


def _is_orphan(entry: Entry) -> bool:
    """Whether its function is gone. It then has no content, and no site could import it."""
    handler = registry.find(entry.type)
    return handler is not None and handler.code_owned and not handler.for_entry(entry.address)
