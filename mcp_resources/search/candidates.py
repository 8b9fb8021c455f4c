"""Find the passages that match a query and that the caller may read."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple

from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import threads
from mcp_resources.core.access import Principal
from mcp_resources.db import full_text
from mcp_resources.models import Document, Passage, Version
from mcp_resources.search import audiences, index
from mcp_resources.types.datasource import visibility

POOL_NAME = "search"
PAGE = 1000
_ROWS = 60


class Candidate(NamedTuple):
    """A passage, and the address at which the caller reads it."""

    passage_id: int
    uri: str
    template: bool = False


class Candidates:
    """The candidates of one search. ``view`` returns the caller's current view."""

    def __init__(self, view: Callable[[], View], wanted: Sequence[str]) -> None:
        self._view, self._wanted = view, wanted
        self._audiences = audiences.of_view(view())
        self._figure_audiences: list[str] = []
        self._seen: set[int] = set()
        self._templates: dict[int, list[LiveEntry]] = {}
        """For each visible data source, the templates in view that serve its documents."""

    async def add_data_sources(self) -> None:
        """Widen the search from entries to the data sources in view."""
        view = self._view()
        templates = [
            entry
            for entry in view.snapshot.listers.values()
            if view.sees(entry) and entry.handler and entry.handler.data_source_role == "documents"
        ]
        figures = view.sees(view.snapshot.addresses.templates.get(visibility.FIGURE_TEMPLATE))
        if templates or figures:
            self._templates = await threads.query(
                _sources, view.principal, templates, pool_name=POOL_NAME
            )
        for source_id, serving in self._templates.items():
            if serving:
                self._audiences.append(audiences.of_source(source_id, figures=False))
            if figures:
                self._figure_audiences.append(audiences.of_source(source_id, figures=True))

    async def having_each(self) -> dict[str, list[int]]:
        """For each term, the ids of some passages that have it. Pass them through ``readable``."""

        def some(term: str) -> list[int]:
            # GIN visits every match before it gives a page, so try the narrower condition first.
            ids = self._page(index.prominent([term]), 0)
            return ids if len(ids) == PAGE else self._page(index.anywhere([term]), 0)

        return await threads.query(
            lambda: {term: some(term) for term in self._wanted}, pool_name=POOL_NAME
        )

    def matching(self, *conditions: full_text.Condition) -> AsyncIterator[Candidate]:
        """Every passage in view that meets the first condition, then the next, and so on."""
        return self.readable(chain.from_iterable(map(self._every, conditions)))

    async def readable(self, ids: Iterable[int]) -> AsyncIterator[Candidate]:
        """The passages among these that the caller could read now, since the index may be behind.

        No passage is yielded twice. ``ids`` is consumed on a thread, so it may query.
        """
        unseen, chosen = self._unseen(ids), None
        while chosen is None or len(chosen) == _ROWS:
            chosen, rows, documents = await threads.query(_load, unseen, pool_name=POOL_NAME)
            view = self._view()
            # A followed folder need not be in the collection that its data source is served in.
            unnarrowed = View(view.snapshot, view.principal)
            shown = {d.pk: d for d in visibility.shown(documents, unnarrowed.versions_serving)}
            for pk in filter(rows.__contains__, chosen):
                entry_id, version_id, document_id, figure_id = rows[pk]
                if entry := view.snapshot.entries.get(entry_id):
                    if view.sees(entry) and entry.version_id == version_id:
                        yield Candidate(pk, entry.key, entry.template is not None)
                elif document_id in shown and (
                    uri := self._address(view, shown[document_id], figure_id)
                ):
                    yield Candidate(pk, uri)

    def _unseen(self, ids: Iterable[int]) -> Iterator[int]:
        for pk in ids:
            if pk not in self._seen:
                self._seen.add(pk)
                yield pk

    def _every(self, condition: full_text.Condition) -> Iterator[int]:
        for offset in count(0, PAGE):
            yield from (ids := self._page(condition, offset))
            if len(ids) < PAGE:
                return

    def _page(self, condition: full_text.Condition, offset: int) -> list[int]:
        allowed = index.visible_to(self._audiences, self._figure_audiences, self._wanted)
        return full_text.match([*condition, *allowed], PAGE, offset) if all(allowed) else []

    def _address(self, view: View, document: Document, figure_id: int | None) -> str | None:
        if document.source_id not in self._templates:
            return None
        if figure_id is not None:
            uri = visibility.figure_uri(document.source_id, figure_id)
            resolved = view.find(uri)
            return uri if resolved and resolved.handler.data_source_role == "figures" else None
        for entry in self._templates[document.source_id]:
            assert entry.template is not None
            variables = {"dataSourceId": str(document.source_id), "path": document.name}
            if view.owns(entry, uri := entry.template.expand(variables)):
                return uri
        return None


def _sources(principal: Principal, templates: list[LiveEntry]) -> dict[int, list[LiveEntry]]:
    versions = Version.objects.filter(pk__in=[entry.version_id for entry in templates])
    slugs = {pk: config.get("source") for pk, config in versions.values_list("pk", "config")}
    # An operator's own address for one source comes before the one that serves them all.
    return {
        source.pk: [
            entry
            for slug in (source.slug, "")
            for entry in templates
            if slugs.get(entry.version_id) == slug
        ]
        for source in visibility.visible_sources(principal)
    }


def _load(rest: Iterator[int]) -> tuple[list[int], dict[int, list[Any]], list[Document]]:
    ids = list(islice(rest, _ROWS))
    columns = ("pk", "entry_id", "version_id", "document_id", "figure_id")
    rows = {pk: row for pk, *row in Passage.objects.filter(pk__in=ids).values_list(*columns)}
    documents = Document.objects.filter(pk__in={row[2] for row in rows.values()} - {None})
    return ids, rows, list(documents.only("source", "name", "origin", "origin_version"))
