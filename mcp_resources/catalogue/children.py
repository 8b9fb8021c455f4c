"""The resources that templates list, refreshed in the background so that no request stalls."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count, islice
from typing import Any

from mcp_resources.catalogue.encoding import json_text
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import OVERHEAD, Key, Reader, cache_key
from mcp_resources.catalogue.visibility import View, template_resource
from mcp_resources.core import conf, threads
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.content import Child
from mcp_resources.handlers.context import Call
from mcp_resources.protocol import templates, uris

logger = logging.getLogger(__name__)

# How long a list request waits for a template. It then answers without it, and the client gets
# list_changed when the listing arrives.
WAIT_SECONDS = 0.25
FRESH_SECONDS = 0.5
# A slow listing stays fresh for longer, so that refreshing it takes at most this share of the time.
MAX_DUTY_CYCLE = 0.1

_serials = count()

Rows = list[tuple[str, str]]


@dataclass(slots=True)
class Listing:
    """A template's children as normalised URI and descriptor, sorted."""

    rows: Rows = field(default_factory=list)
    templates: Rows = field(default_factory=list)
    """A mount's children that are templates themselves."""
    serial: int = field(default_factory=lambda: next(_serials))
    fresh_until: float = 0.0


@dataclass(slots=True)
class _Refresh:
    task: "asyncio.Task[None]"
    wait_until: float
    type: str
    restart: bool = False
    """Whether the result must be discarded, and the listing made again."""
    outdated: bool = False
    """Whether the result may be used once, but is not fresh."""


Listings = list[tuple[LiveEntry, Listing]]


class Children:
    """Caches each template's listing, and calls ``changed`` when a refresh finds a difference."""

    def __init__(self, reader: Reader, changed: Callable[[LiveEntry, Call], None]) -> None:
        self._reader = reader
        self._listings = reader.budget.cache(Listing)
        self._changed = changed
        self._refreshes: dict[Key, _Refresh] = {}

    def listings(
        self, view: View, call: Call, *, mounts: bool = False
    ) -> Listings | Coroutine[Any, Any, Listings]:
        """The listings of the templates in view, or of its mounts: at once if they are fresh."""
        now, waits = time.monotonic(), []
        for entry, key, listing in self._known(view, call, mounts):
            if listing is None or listing.fresh_until <= now:
                if key not in self._refreshes:
                    # A copy of the request, whose client may disconnect before the refresh ends.
                    caller = Call(call.principal, call.headers)
                    task = asyncio.create_task(self._refresh(entry, key, caller))
                    self._refreshes[key] = _Refresh(
                        task, now + WAIT_SECONDS, template_resource(entry).handler.type
                    )
                if self._refreshes[key].wait_until > now:
                    waits.append(self._refreshes[key].task)
        return self._wait(waits, view, call, mounts) if waits else self._ready(view, call, mounts)

    def outdate(self, entry: LiveEntry) -> None:
        """Drop a template's per-caller listings, since a caller may have lost access to a row."""
        self._reader.budget.drop_group(("children", entry.id))
        for (_, version_id, _), refresh in self._refreshes.items():
            refresh.outdated |= version_id == entry.version_id

    def forget_types(self, types: set[str] | None) -> None:
        """Make the listings that are under way for these types, or for all, start again."""
        for refresh in self._refreshes.values():
            refresh.restart |= types is None or refresh.type in types

    async def join(self) -> None:
        """Wait until the listings under way have ended."""
        await asyncio.gather(*(refresh.task for refresh in self._refreshes.values()))

    def close(self) -> None:
        """Stop the listings under way."""
        for refresh in self._refreshes.values():
            refresh.task.cancel()

    def _known(
        self, view: View, call: Call, mounts: bool
    ) -> Iterable[tuple[LiveEntry, Key, Listing | None]]:
        for entry in view.snapshot.listers.values():
            if view.sees(entry) and (not mounts or template_resource(entry).handler.mounts):
                key = cache_key(template_resource(entry), call)
                yield entry, key, self._listings.get(key)

    def _ready(self, view: View, call: Call, mounts: bool) -> Listings:
        return [
            (entry, listing) for entry, _, listing in self._known(view, call, mounts) if listing
        ]

    async def _wait(
        self, tasks: list["asyncio.Task[None]"], view: View, call: Call, mounts: bool
    ) -> Listings:
        await asyncio.wait(tasks, timeout=WAIT_SECONDS)
        return self._ready(view, call, mounts)

    async def _refresh(self, entry: LiveEntry, key: Key, call: Call) -> None:
        resource, started = template_resource(entry), time.monotonic()
        old = self._listings.get(key)
        listing = old or Listing()
        try:
            ctx = await self._reader.context(resource, call)
            found = await self._reader.hook(ctx, "list", partial(_rows, resource.handler.mounts))
        except NotFound:
            found = [], []
        except (ReadError, *threads.DATABASE_ERRORS) as error:
            logger.warning("%s cannot be listed: %s", entry.key, error)
            found = listing.rows, listing.templates
        finally:
            refresh = self._refreshes.pop(key)
        if refresh.restart:
            # The caller may have lost access to some children since the listing began.
            self._refreshes[key] = replace(refresh, restart=False, outdated=False)
            await self._refresh(entry, key, call)
            return
        now = time.monotonic()
        differs = found != (listing.rows, listing.templates)
        if differs:
            listing = Listing(*found)
        lifetime = max(FRESH_SECONDS, (now - started) / MAX_DUTY_CYCLE)
        listing.fresh_until = 0 if refresh.outdated else now + lifetime
        size = sum(len(uri) + len(descriptor) + 160 for uri, descriptor in chain(*found)) + OVERHEAD
        groups: list[Hashable] = [("type", resource.handler.type)]
        if not resource.handler.shared:
            groups.append(("children", entry.id))
        self._listings.put(key, listing, size, *groups)
        if differs and (old is not None or now > refresh.wait_until):
            self._changed(entry, call)


def _rows(mount: bool, children: Iterable[Child]) -> tuple[Rows, Rows]:
    limit = conf.current().MAX_CHILDREN
    rows, nested = {}, {}
    for child in islice(children, limit):
        if mount and "{" in child.uri:
            nested[templates.normalise(child.uri)] = describe(child, "uriTemplate")
        else:
            rows[uris.normalise(child.uri)] = describe(child)
    if len(rows) + len(nested) == limit:
        logger.warning("A template's listing was cut at MAX_CHILDREN, which is %d.", limit)
    return sorted(rows.items()), sorted(nested.items())


def describe(child: Child, address: str = "uri") -> str:
    """A child's descriptor, as JSON."""
    fields = {
        address: child.uri,
        "name": str(child.name),
        "title": child.title,
        "description": child.description,
        "mimeType": child.mime_type,
        "size": child.size,
        "icons": [icon.to_json() for icon in child.icons] or None,
        "annotations": child.annotations and child.annotations.to_json(),
        "_meta": dict(child.meta) if child.meta else None,
    }
    return json_text({name: value for name, value in fields.items() if value is not None})
