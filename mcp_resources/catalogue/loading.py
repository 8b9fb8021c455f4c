"""Load entries and collections from the database, as the values that a snapshot holds."""

import math
import time
from collections import defaultdict
from collections.abc import Collection as Keys
from typing import Any, NamedTuple

import orjson
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from mcp_resources.core.access import Access
from mcp_resources.handlers import registry
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.models import Collection, Entry, Version
from mcp_resources.protocol import uris
from mcp_resources.protocol.templates import Template


class PinnedVersion(NamedTuple):
    """A superseded version that clients can still pin."""

    label: str
    version_id: int
    handler: ResourceHandler


class LiveEntry(NamedTuple):
    """A published or retired entry. Its config stays in the database until it is read."""

    id: int
    key: str
    """The normalised URI or template."""
    template: Template | None
    handler: ResourceHandler | None
    """None if it is retired or expired, or its code is gone. It still occupies its address."""
    access: Access
    tags: frozenset[str]
    version_id: int
    label: str
    pinned: tuple[PinnedVersion, ...]
    descriptor: str
    first_version_id: int = 0
    """It orders entries by when they were first published."""
    expires_at: float = math.inf
    """In seconds since the epoch."""
    prompt: str | None = None
    """Its name, if it is also a prompt."""


class LiveCollection(NamedTuple):
    """A collection."""

    slug: str
    title: str
    instructions: str
    access: Access
    tags: frozenset[str]


def load_entries(ids: Keys[int] | None = None) -> dict[int, LiveEntry]:
    """These entries, or all, leaving out drafts and those that were deleted."""

    def of(rows: QuerySet[Any], column: str = "entry_id") -> QuerySet[Any]:
        return rows if ids is None else rows.filter(**{f"{column}__in": ids})

    groups = _grouped(of(Entry.groups.through.objects.values_list("entry_id", "group_id")))
    tags = _grouped(of(Entry.tags.through.objects.values_list("entry_id", "tag__name")))
    older = defaultdict(list)
    available = of(Version.objects.filter(available=True)).order_by("-number")
    for entry_id, *version in available.values_list("entry_id", "label", "pk", "type"):
        older[entry_id].append(version)

    first = dict(
        of(Version.objects.filter(number=1, entry__live__number__gt=1)).values_list(
            "entry_id", "pk"
        )
    )
    prompts = dict(
        of(Entry.objects.filter(live__prompt=True), "pk").values_list("pk", "live__name")
    )
    expiring = of(Entry.objects.filter(expires_at__isnull=False), "pk")
    expiries = {pk: at.timestamp() for pk, at in expiring.values_list("pk", "expires_at")}
    now = time.time()
    rows = of(Entry.objects.filter(live__isnull=False), "pk").values_list(
        *("pk", "kind", "address", "status", "visibility", Cast("scopes", TextField())),
        *("live_id", "live__type", "live__label", "live__descriptor"),
    )
    # Most entries share a few rules and sets of tags, so each is built and held once.
    rules: dict[tuple[str, frozenset[int], str], Access] = {}
    shared: dict[Any, Any] = {}
    entries = {}
    for pk, kind, address, status, visibility, scopes, version_id, type, label, descriptor in rows:
        rule = (visibility, frozenset(groups.get(pk, ())), scopes)
        if rule not in rules:
            rules[rule] = Access(visibility, rule[1], frozenset(orjson.loads(scopes)))
        template = registry.template(type, address) if kind == "template" else None
        names = frozenset(tags.get(pk, ()))
        expires_at = expiries.get(pk, math.inf)
        entries[pk] = LiveEntry(
            pk,
            template.text if template else uris.normalise(address),
            template,
            registry.serving(type, address) if status == "published" and now < expires_at else None,
            rules[rule],
            shared.setdefault(names, names),
            version_id,
            shared.setdefault(label, label),
            _pinned_versions(older[pk], address, version_id) if pk in older else (),
            descriptor,
            first.get(pk, version_id),
            expires_at,
            prompts.get(pk),
        )
    return entries


def load_collections() -> dict[str, LiveCollection]:
    """Every collection, by slug."""
    return {
        each.slug: LiveCollection(
            each.slug,
            each.title,
            each.instructions,
            each.access,
            frozenset(tag.name for tag in each.tags.all()),
        )
        for each in Collection.objects.prefetch_related("groups", "tags")
    }


def _pinned_versions(
    versions: list[list[Any]], address: str, live_id: int
) -> tuple[PinnedVersion, ...]:
    return tuple(
        PinnedVersion(label, version_id, handler)
        for label, version_id, type in versions
        if version_id != live_id and (handler := registry.serving(type, address))
    )


def _grouped(pairs: QuerySet[Any]) -> dict[int, list[Any]]:
    grouped = defaultdict(list)
    for key, value in pairs:
        grouped[key].append(value)
    return grouped
