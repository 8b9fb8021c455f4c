"""Run a search: the engine ranks, and each match is kept only if the caller could read it now."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from functools import partial
from itertools import chain

from mcp_resources.catalogue.children import Listing
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.text_rendering import template_at
from mcp_resources.catalogue.visibility import template_resource
from mcp_resources.core import threads
from mcp_resources.search import audiences, children, engine, entry_indexing, large_texts
from mcp_resources.search.contents import items, scope
from mcp_resources.search.contents.content_hits import ContentHits
from mcp_resources.search.datasources.document_hits import DocumentHits
from mcp_resources.search.hits import POOL_NAME, Found, Hit, Searcher
from mcp_resources.search.skill_hits import instructions_first

logger = logging.getLogger(__name__)

# How long one search waits in all for a back end to confirm its hits.
CHECK_SECONDS = 5


async def find(query: str, searcher: Searcher, limit: int) -> Found:
    """The resources that match best, each once."""
    search = _Search(searcher)
    await search.open()
    try:
        hits = await search.run(query, limit)
        while search.is_cut_short and len(hits) < limit:
            rest = await search.run(query, limit)
            hits = [*hits, *(hit for hit in rest if hit not in hits)][:limit]
        hits = await instructions_first(hits, searcher, partial(search.run, query))
    finally:
        for each in search.contents.values():
            each.close()
    # An entry may have been retired or restricted while a back end was awaited.
    view = searcher.view()
    hits = [hit for hit in hits if view.find(hit.uri) or template_at(view, hit.uri)]
    return Found(hits, search.unchecked())


class _Search:
    """What is in view for one search, and the check of each kind of match."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._documents = DocumentHits(searcher)
        self._indexed: set[str] = set()
        self._large: dict[str, str] = {}
        self._unstored: dict[str, engine.Unstored] = {}
        self.contents: dict[str, ContentHits] = {}
        """By source in the index: each entry that has content there, or a listing."""
        self.late: set[str] = set()
        """The sources that have run out of time."""
        self._stalled: set[str] = set()
        self._spent: dict[str, float] = defaultdict(float)
        self.is_cut_short = False
        """Whether the last run stopped early, to go on without a slow source or others' rows."""

    async def open(self) -> None:
        searcher = self._searcher
        progress = await threads.query(scope.progress, pool_name=POOL_NAME)
        self._large = await threads.query(engine.stamps, large_texts.SOURCE, pool_name=POOL_NAME)
        view = searcher.view()
        copied = {
            pk: entry
            for pk, each in progress.items()
            if (entry := view.snapshot.entries.get(pk))
            and searcher.covers(entry)
            and scope.is_copied(entry.handler, each.indexed, entry.template is not None)
        }
        whole = {pk for pk, entry in copied.items() if progress[pk].is_whole(entry)}
        await self._documents.open(in_own_right=whole)
        named = (e for e in view.listers() if searcher.covers(e) and _needs_listing(e, whole))
        listings = await searcher.children.searchable(named, searcher.call)
        listed = {entry.id for entry, _ in listings}
        unlisted = [(entry, Listing()) for pk, entry in copied.items() if pk not in listed]
        for entry, listing in (*listings, *unlisted):
            source = items.source(entry.id)
            self.contents[source] = ContentHits(searcher, entry, listing.rows)
            if entry.id in copied:
                self._indexed.add(source)
            if listing.rows:
                revision = progress[entry.id].revision if entry.id in copied else None
                self._unstored[source] = await children.unstored(searcher, entry, listing, revision)

    async def run(self, query: str, limit: int) -> list[Hit]:
        searcher = self._searcher
        await asyncio.gather(*map(self._narrow_at_once, self._indexed - self.late))
        late = set(self.late)
        contents = (self.contents[source].own.labels for source in self._indexed - late)
        labels = [*self._documents.labels, *chain.from_iterable(contents)]
        labels += large_texts.labels(self._large, searcher)
        filters = [[*audiences.of_view(searcher.view()), *labels]]
        if searcher.tag is not None:
            filters.append([audiences.of_tag(searcher.tag), *labels])
        unstored = [each for source, each in self._unstored.items() if source not in late]
        self.is_cut_short = False
        return await engine.search(query, self._admit, limit, filters, unstored)

    async def _narrow_at_once(self, source: str) -> None:
        if self.contents[source].own.were_few:
            await self._in_time(source, self.contents[source].admit([]))

    def unchecked(self) -> list[str]:
        # If content differs by caller, only a stall is told of, or that the caller's own children
        # were not all listed in time. To report a failed read would reveal what is in another's.
        return sorted(
            each.entry.key
            for source, each in self.contents.items()
            if source in self._stalled
            or (
                template_resource(each.entry).handler.shared
                and (each.has_failed or source in self.late)
            )
        )

    async def _admit(self, matches: Sequence[engine.Match]) -> list[Hit | None]:
        if self.is_cut_short:
            return []
        groups = defaultdict(list)
        for match in matches:
            groups[match.source, children.is_listed(match)].append(match)
        admitted = await asyncio.gather(*(self._admit_from(*key, groups[key]) for key in groups))
        hits = dict(zip(groups, map(iter, admitted), strict=True))
        return [next(hits[match.source, children.is_listed(match)]) for match in matches]

    async def _admit_from(
        self, source: str, listed: bool, matches: list[engine.Match]
    ) -> list[Hit | None]:
        if source in (entry_indexing.SOURCE, large_texts.SOURCE):
            return [_entry_hit(self._searcher, match) for match in matches]
        if source in self._documents.sources:
            return await self._documents.admit(matches)
        hits = None
        if (content := self.contents.get(source)) and (listed or source in self._indexed):
            admit = content.admit_listed if listed else content.admit
            hits = await self._in_time(source, admit(matches))
        return hits or [None] * len(matches)

    async def _in_time(self, source: str, check: Awaitable[list[Hit | None]]) -> list[Hit | None]:
        started = time.monotonic()
        try:
            async with asyncio.timeout(CHECK_SECONDS - self._spent[source]):
                hits = await check
                if source in self._indexed and await self.contents[source].narrow():
                    self.is_cut_short = True
                return hits
        except TimeoutError:
            logger.warning(
                "A search gave up on the matches of %s.", self.contents[source].entry.key
            )
            self.late.add(source)
            is_listing = self.contents[source].own.is_under_way
            if is_listing or time.monotonic() - started > CHECK_SECONDS / 2:
                self._stalled.add(source)
            self.is_cut_short = True
            return []
        finally:
            self._spent[source] += time.monotonic() - started


def _needs_listing(entry: LiveEntry, whole: set[int]) -> bool:
    """Whether a template's listing knows of a child, or a title, that the index may not."""
    handler = template_resource(entry).handler
    if handler.data_source_role:
        return False
    # A shared listing costs little, and has a new file long before the next sweep does.
    is_current = handler.static or not handler.shared
    return not (entry.id in whole and is_current and handler.implements("index"))


def describe() -> str:
    """How this site matches a query, in a sentence for a model."""
    if engine.uses_meaning():
        return "It matches by meaning as well as by words."
    notes = "It matches by words and not by meaning, so use the words that the text would."
    codes = ", ".join(engine.languages())
    return f"{notes} Word endings are ignored in these languages: {codes}." if codes else notes


def _entry_hit(searcher: Searcher, match: engine.Match) -> Hit | None:
    entry = searcher.view().snapshot.entries.get(int(match.key))
    if not (entry and searcher.covers(entry) and match.stamp == str(entry.version_id)):
        return None
    # For a template, fetch explains the variables, and has no such section.
    excerpt = match.excerpt._replace(offset=0, length=0) if entry.template else match.excerpt
    return Hit.of(entry.key, match.title, excerpt)
