"""Check each match in a back end's content against the back end, as the caller."""

import asyncio
import logging
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import orjson

from mcp_resources.catalogue.children import Rows
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import Reader
from mcp_resources.catalogue.visibility import ResolvedResource, template_resource
from mcp_resources.core import threads
from mcp_resources.core.exceptions import (
    InputRequired,
    InvalidParams,
    NotFound,
    ReadError,
    SourceLost,
)
from mcp_resources.extraction.values import Unreadable
from mcp_resources.handlers.content import Child, Searchable
from mcp_resources.handlers.context import Call
from mcp_resources.search import engine
from mcp_resources.search.contents import items
from mcp_resources.search.contents.own_children import OwnChildren
from mcp_resources.search.hits import POOL_NAME, Hit, Searcher

logger = logging.getLogger(__name__)

# How many of one entry's hits are read at a time.
CONCURRENT_READS = 8

_ABSENT = (NotFound, InvalidParams, InputRequired)


async def _children_now(
    reader: Reader, call: Call, entry: LiveEntry, only: Mapping[str, dict[str, Any]]
) -> dict[str, Child]:
    """What a handler's ``index`` says of these URIs to a caller. Raises ``ReadError``."""
    ctx = await reader.context(template_resource(entry), call)
    return await reader.hook(ctx, "index", items.by_uri, only)


async def citation(
    reader: Reader, call: Call, resource: ResolvedResource
) -> tuple[str, str | None]:
    """The title and the page that a resource's handler cites it by, if it has them."""
    if not (resource.handler.cites and resource.entry.template):
        return "", None
    found = await _children_now(reader, call, resource.entry, {resource.uri: resource.params})
    child = found.get(resource.uri)
    return str((child and child.title) or ""), _own_url(child)


def _own_url(child: Child | None) -> str | None:
    return str(child.url) if isinstance(child, Searchable) and child.url else None


class ContentHits:
    """One entry's content in one search. Each URI is looked up, and read, at most once."""

    def __init__(self, searcher: Searcher, entry: LiveEntry, listed: Rows) -> None:
        self._searcher, self.entry, self._rows = searcher, entry, listed
        self._reader = searcher.children.reader
        self._handler = template_resource(entry).handler
        # Not the request itself: a handler must not log to the client, or ask it questions.
        self._call = Call(searcher.call.principal, searcher.call.headers)
        self._children: dict[str, Child | None] = {}
        self._fresh: dict[str, asyncio.Future[engine.Item | bool]] = {}
        self._slots = asyncio.Semaphore(CONCURRENT_READS)
        self.own = OwnChildren(self._reader, entry, self._call)
        self.has_failed = False
        """Whether a match was dropped only because the back end did not answer."""

    async def admit(self, matches: Sequence[engine.Match]) -> list[Hit | None]:
        """For each match in the index, its hit if the caller could read that text now."""
        resources = await self._look_up([match.key for match in matches])
        checks = {
            match.key: self._checked(resources[match.key], match)
            for match in matches
            if match.key in resources
        }
        fresh = dict(zip(checks, await asyncio.gather(*checks.values()), strict=True))
        wanted = [(match, fresh.get(match.key, False)) for match in matches]
        if any(isinstance(item, engine.Item) for _, item in wanted):
            return await threads.query(self._hits, wanted, pool_name=POOL_NAME)
        return self._hits(wanted)

    async def admit_listed(self, matches: Sequence[engine.Match]) -> list[Hit | None]:
        """The same for matches in the caller's listing, which hold no content."""
        uris = [match.data["uri"] for match in matches]
        known = await self._look_up(uris) if self._handler.cites else self._owned(uris)
        verdicts = await asyncio.gather(*map(self._exists, known.values()))
        shown = set(compress(known, verdicts))
        return [
            self._hit(uri, match.title, match.excerpt) if uri in shown else None
            for uri, match in zip(uris, matches, strict=True)
        ]

    async def narrow(self) -> bool:
        """Go on listing the caller's children, if that pays. Returns whether it has just ended."""
        refused = sum(child is None for child in self._children.values())
        return await self.own.advance(refused, len(self._children))

    def close(self) -> None:
        """Stop the reads that nobody waits for any more."""
        for check in self._fresh.values():
            check.cancel()

    def _owned(self, uris: Sequence[str]) -> dict[str, ResolvedResource]:
        found = filter(None, map(self._searcher.view().find, uris))
        return {each.uri: each for each in found if each.version_id == self.entry.version_id}

    async def _look_up(self, uris: Sequence[str]) -> dict[str, ResolvedResource]:
        """Those of these URIs that are the entry's children for this caller."""
        owned = self._owned(uris)
        if new := {uri: each.params for uri, each in owned.items() if uri not in self._children}:
            found: Mapping[str, Child] = {}
            if not (self.entry.template and self._handler.implements("index")):
                found = {uri: self._listed(uri) for uri in new}
            else:
                try:
                    found = await _children_now(self._reader, self._call, self.entry, new)
                except (ReadError, InputRequired) as error:
                    self._note_failure(error)
            self._children |= {uri: found.get(uri) for uri in new}
        return {uri: each for uri, each in owned.items() if self._children[uri]}

    def _listed(self, uri: str) -> Child:
        """A child as this caller's listing has it, since the indexed title may be another's."""
        rows = self._rows if self.entry.template else [(self.entry.key, self.entry.descriptor)]
        at = bisect_left(rows, (uri, ""))
        is_listed = at < len(rows) and rows[at][0] == uri
        return items.described(uri, orjson.loads(rows[at][1]) if is_listed else {})

    def _checked(
        self, resource: ResolvedResource, match: engine.Match
    ) -> asyncio.Future[engine.Item | bool]:
        if resource.uri not in self._fresh:
            self._fresh[resource.uri] = asyncio.ensure_future(self._check(resource, match))
        return self._fresh[resource.uri]

    async def _check(self, resource: ResolvedResource, match: engine.Match) -> engine.Item | bool:
        """False if the caller cannot read it, True if it is as indexed, or else what it is now."""
        child = self._children[resource.uri]
        assert child is not None
        if not await self._exists(resource):
            return False
        body: items.Body = items.given_text(child)
        # A stamp says nothing of what each caller gets.
        is_trusted = match.stamp and (self._handler.shared or body is not None)
        if is_trusted and match.stamp == items.stamp(self.entry, child):
            return True
        try:
            async with self._slots:
                if body is None:
                    body = await self._reader.read(resource, self._call)
                return await threads.query(_as_read, match, child, body, pool_name="extraction")
        except (ReadError, InputRequired) as error:
            self._note_failure(error)
            return False

    async def _exists(self, resource: ResolvedResource) -> bool:
        child = self._children.get(resource.uri)
        is_callers_own = child and items.given_text(child) is not None and not self._handler.shared
        if is_callers_own or not self._handler.implements("exists"):
            return True
        try:
            async with self._slots:
                ctx = await self._reader.context(resource, self._call)
                return await self._reader.hook(ctx, "exists", bool)
        except (ReadError, InputRequired) as error:
            self._note_failure(error)
            return False

    def _hits(self, wanted: list[tuple[engine.Match, engine.Item | bool]]) -> list[Hit | None]:
        hits: list[Hit | None] = []
        for match, item in wanted:
            if isinstance(item, bool):
                title, excerpt = match.title, match.excerpt if item else None
            else:
                title, excerpt = item.title, match.within(item)
            hits.append(excerpt and self._hit(match.key, title, excerpt))
        return hits

    def _hit(self, uri: str, title: str, excerpt: engine.Excerpt) -> Hit:
        child = self._children.get(uri)
        return Hit.of(uri, str((child and child.title) or title), excerpt, url=_own_url(child))

    def _note_failure(self, error: Exception) -> None:
        if isinstance(error, SourceLost) or not isinstance(error, _ABSENT):
            logger.warning("A match under %s could not be checked: %s", self.entry.key, error)
            self.has_failed = True


def _as_read(match: engine.Match, child: Child, body: items.Body) -> engine.Item | bool:
    if items.digest(child, body) == match.data["digest"]:
        return True
    try:
        return items.item(match.key, child, body)
    except Unreadable:
        return items.item(match.key, child, None)
