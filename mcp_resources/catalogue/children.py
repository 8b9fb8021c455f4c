"""Templates' whole listings, which are held in memory and refreshed in the background."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine, Hashable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from itertools import chain, count, islice
from typing import Any

from mcp_resources.catalogue import keyed_children
from mcp_resources.catalogue.encoding import describe
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import OVERHEAD, Key, Reader, cache_key
from mcp_resources.catalogue.visibility import template_resource
from mcp_resources.core import conf, threads
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.content import Child
from mcp_resources.handlers.context import Call
from mcp_resources.protocol import templates, uris

logger = logging.getLogger(__name__)

# How long a list waits for a refresh. It then answers with the last listing, and list_changed
# follows if the new one differs.
REFRESH_WAIT_SECONDS = 0.25
FRESH_SECONDS = 0.5
# A slow listing stays fresh for longer, so that refreshing it takes at most this share of the time.
MAX_DUTY_CYCLE = 0.1

_serials = count()

Rows = list[tuple[str, str]]


class Gap(StrEnum):
    """Why a list lacks some of a template's children. Each value completes a sentence."""

    PENDING = "is still being listed"
    FAILED = "cannot be listed at present"
    CUT = "has more resources than a list can hold"
    MOVED = "changed while it was being listed"


@dataclass(slots=True)
class Listing:
    """A template's children as normalised URI and descriptor, sorted."""

    rows: Rows = field(default_factory=list)
    templates: Rows = field(default_factory=list)
    """A mount's children that are templates themselves."""
    gap: Gap | None = None
    digest: int = hash(())
    previous_digest: int | None = None
    changed: frozenset[str] = frozenset()
    """The URIs in which it differs from the listing that had ``previous_digest``."""
    serial: int = field(default_factory=lambda: next(_serials))
    made_at: float = 0.0
    fresh_until: float = 0.0


@dataclass(slots=True)
class _Refresh:
    task: "asyncio.Task[Listing]"
    wait_until: float
    type: str
    restart: bool = False
    """Whether the result must be discarded, and the listing made again."""
    outdated: bool = False
    """Whether the result may go only to those who already wait for it."""
    missed: bool = False
    """Whether a list has gone out without it."""


Listings = list[tuple[LiveEntry, Listing]]

_PENDING = Listing(gap=Gap.PENDING)


class Children:
    """Caches each template's listing.

    ``changed`` gets a template whose listing a refresh has changed. If a list went out without
    that listing, it also gets the listing's key.
    """

    def __init__(self, reader: Reader, changed: Callable[[LiveEntry, Key | None], None]) -> None:
        self.reader = reader
        self._listings = reader.budget.cache(Listing)
        self._changed = changed
        self._refreshes: dict[Key, _Refresh] = {}

    def listings(
        self, entries: Iterable[LiveEntry], call: Call
    ) -> Listings | Coroutine[Any, Any, Listings]:
        """A listing for each of these templates: at once, unless one is worth waiting for."""
        return self._get(
            [(each, cache_key(template_resource(each), call)) for each in entries], call
        )

    async def searchable(self, entries: Iterable[LiveEntry], call: Call) -> Listings:
        """These templates' listings for search, which holds those that are paged by key too."""
        wanted = [(entry, await self.key(entry, call)) for entry in list(entries)]
        listings = self._get(wanted, call)
        return listings if isinstance(listings, list) else await listings

    async def current(self, entry: LiveEntry, call: Call, max_age: float = math.inf) -> Listing:
        """A template's fresh listing, at most ``max_age`` seconds old, however long that takes."""
        key = await self.key(entry, call)
        listing = self._listings.get(key)
        if listing is not None and time.monotonic() < min(
            listing.fresh_until, listing.made_at + max_age
        ):
            return listing
        return await asyncio.shield(self._start(entry, key, call).task)

    async def key(self, entry: LiveEntry, call: Call) -> Key:
        """Equal for callers who get the same list of a template's children."""
        resource = template_resource(entry)
        if keyed_children.is_keyed(entry):
            try:
                return keyed_children.list_key(entry, await self.reader.context(resource, call))
            except Exception:
                logger.debug("%s has no audience, so no list is shared.", entry.key, exc_info=True)
        return cache_key(resource, call)

    def outdate(self, entry: LiveEntry) -> None:
        """Drop a template's per-caller listings, since a caller may have lost access to a row."""
        self.reader.budget.drop_group(("children", entry.id))
        for (_, version_id, _), refresh in self._refreshes.items():
            refresh.outdated |= version_id == entry.version_id

    def forget_types(self, types: set[str] | None) -> None:
        """Make the listings that are under way for these types, or for all, start again."""
        for refresh in self._refreshes.values():
            refresh.restart |= types is None or refresh.type in types

    def close(self) -> None:
        """Stop the listings under way."""
        for refresh in self._refreshes.values():
            refresh.task.cancel()

    def _get(
        self, wanted: list[tuple[LiveEntry, Key]], call: Call
    ) -> Listings | Coroutine[Any, Any, Listings]:
        now, listings, waits = time.monotonic(), [], {}
        for index, (entry, key) in enumerate(wanted):
            listing = self._listings.get(key)
            listings.append((entry, listing or _PENDING))
            if listing is None or listing.fresh_until <= now:
                refresh = self._start(entry, key, call)
                if listing is None:
                    waits[index] = refresh, now + conf.current().LIST_TIMEOUT
                elif now < refresh.wait_until:
                    waits[index] = refresh, refresh.wait_until
        return _wait(listings, waits) if waits else listings

    def _start(self, entry: LiveEntry, key: Key, call: Call) -> _Refresh:
        if key not in self._refreshes:
            # A copy of the request, whose client may disconnect before the refresh ends.
            caller = Call(call.principal, call.headers)
            self._refreshes[key] = _Refresh(
                asyncio.create_task(self._refresh(entry, key, caller)),
                time.monotonic() + REFRESH_WAIT_SECONDS,
                template_resource(entry).handler.type,
            )
        refresh = self._refreshes[key]
        # This caller came after the change, so a listing from before it will not do.
        refresh.restart |= refresh.outdated and key[2] is not None
        return refresh

    async def _refresh(self, entry: LiveEntry, key: Key, call: Call) -> Listing:
        refresh, handler = self._refreshes[key], template_resource(entry).handler
        try:
            while True:
                started, old = time.monotonic(), self._listings.get(key)
                refresh.restart = refresh.outdated = False
                listing = await self._list(entry, call, old)
                # The caller may have lost access to some children since the listing began.
                if not (refresh.restart or (refresh.outdated and listing.gap is Gap.FAILED)):
                    break
        finally:
            del self._refreshes[key]
        now = time.monotonic()
        lifetime = max(FRESH_SECONDS, (now - started) / MAX_DUTY_CYCLE)
        listing.made_at, listing.fresh_until = now, 0 if refresh.outdated else now + lifetime
        texts = chain(*listing.rows, *listing.templates, listing.changed)
        groups: list[Hashable] = [("type", handler.type)]
        if not handler.shared:
            groups.append(("children", entry.id))
        count = len(listing.rows) + len(listing.templates)
        if handler.shared or not refresh.outdated:
            self._listings.put(key, listing, sum(map(len, texts)) + 160 * count + OVERHEAD, *groups)
        if refresh.missed and count:
            self._changed(entry, key)
        elif old is not None and old.digest != listing.digest:
            self._changed(entry, None)
        return listing

    async def _list(self, entry: LiveEntry, call: Call, old: Listing | None) -> Listing:
        resource = template_resource(entry)
        try:
            if keyed_children.is_keyed(entry):
                return await self._list_by_key(entry, call, old)
            ctx = await self.reader.context(resource, call)
            return await self.reader.hook(ctx, "list", partial(_collect, entry, old))
        except NotFound:
            return _listing(old, [], [], None)
        except Exception as error:
            if old is None or old.gap is not Gap.FAILED:
                log_failure(entry, error)
            return replace(old or Listing(), gap=Gap.FAILED, serial=next(_serials))

    async def _list_by_key(self, entry: LiveEntry, call: Call, old: Listing | None) -> Listing:
        rows: Rows = []
        limit = conf.current().MAX_CHILDREN
        async with aclosing(keyed_children.batches(self.reader, entry, call)) as batches:
            async for batch in batches:
                rows += ((child.uri, child.json) for child in batch)
                if len(rows) > limit:
                    break
        return _listing(old, sorted(rows[:limit]), [], Gap.CUT if len(rows) > limit else None)


def log_failure(entry: LiveEntry, error: Exception) -> None:
    """Log why a template cannot be listed. No error of one template fails a whole list."""
    expected = isinstance(error, (ReadError, TimeoutError, *threads.DATABASE_ERRORS))
    cause = str(error) or type(error).__name__
    logger.warning(
        "%s cannot be listed: %s", entry.key, cause, exc_info=None if expected else error
    )


async def _wait(listings: Listings, waits: dict[int, tuple[_Refresh, float]]) -> Listings:
    for refresh, until in waits.values():
        if not refresh.task.done():
            await asyncio.wait([refresh.task], timeout=max(until - time.monotonic(), 0))
    for index, (refresh, _) in waits.items():
        entry, last = listings[index]
        if refresh.task.done() and not refresh.task.cancelled():
            # Not from the cache, which may have had no room for it.
            listings[index] = entry, refresh.task.result()
        elif last is _PENDING:
            refresh.missed = True
    return listings


def _collect(entry: LiveEntry, old: Listing | None, children: Iterable[Child]) -> Listing:
    limit, mount = conf.current().MAX_CHILDREN, template_resource(entry).handler.mounts
    rows, nested, remaining = {}, {}, iter(children)
    for child in islice(remaining, limit):
        if mount and "{" in child.uri:
            nested[templates.normalise(child.uri)] = describe(child, "uriTemplate")
        else:
            rows[uris.normalise(child.uri)] = describe(child)
    gap = None if next(remaining, None) is None else Gap.CUT
    if gap and not (old and old.gap):
        logger.warning("The listing of %s was cut at MAX_CHILDREN, which is %d.", entry.key, limit)
    return _listing(old, sorted(rows.items()), sorted(nested.items()), gap)


def _listing(old: Listing | None, rows: Rows, nested: Rows, gap: Gap | None) -> Listing:
    """The listing that follows ``old``, which is ``old`` itself if nothing differs."""
    if old is not None and (rows, nested, gap) == (old.rows, old.templates, old.gap):
        return old
    listing = Listing(rows, nested, gap, hash((*rows, *nested)))
    if old is not None:
        changed = {uri for uri, _ in set(rows).symmetric_difference(old.rows)}
        changed.update(templates.sample(each) for each, _ in set(nested) ^ set(old.templates))
        listing.previous_digest, listing.changed = old.digest, frozenset(changed)
    return listing
