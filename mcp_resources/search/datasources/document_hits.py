"""Turn matches in data sources into hits, at the addresses where the caller reads them."""

from collections.abc import Container, Sequence

from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import threads
from mcp_resources.core.access import Principal
from mcp_resources.models import Document, Version
from mcp_resources.search import audiences, engine
from mcp_resources.search.datasources.document_parts import index_source
from mcp_resources.search.hits import POOL_NAME, Hit, Searcher
from mcp_resources.types.datasource import visibility


class DocumentHits:
    """The data sources of one search."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._templates: dict[int, list[LiveEntry]] = {}
        """For each visible data source, the templates in view that serve its documents."""
        self.labels: list[str] = []
        self.sources: set[str] = set()

    async def open(self, in_own_right: Container[int]) -> None:
        """Find the data sources in view, which fills ``labels`` and ``sources``.

        The files of the entries ``in_own_right`` are found there, and not as a follower's copies.
        """
        view, covers = self._searcher.view(), self._searcher.covers
        templates = [
            entry
            for entry in view.listers()
            if covers(entry) and entry.handler and entry.handler.data_source_role == "documents"
        ]
        figures = covers(view.snapshot.addresses.templates.get(visibility.FIGURE_TEMPLATE))
        if templates or figures:
            self._templates = await threads.query(
                _sources, view.principal, templates, in_own_right, pool_name=POOL_NAME
            )
        for source_id, serving in self._templates.items():
            self.sources.add(index_source(source_id))
            if serving:
                self.labels.append(audiences.of_source(source_id, figures=False))
            if figures:
                self.labels.append(audiences.of_source(source_id, figures=True))

    async def admit(self, matches: Sequence[engine.Match]) -> list[Hit | None]:
        """For each match, its hit if the caller could read it now."""
        rows = Document.objects.filter(pk__in={match.data["document"] for match in matches})
        documents: list[Document] = await threads.query(
            list, rows.only("source", "name", "origin", "origin_version"), pool_name=POOL_NAME
        )
        view = self._searcher.view()
        # A followed folder need not be in the collection that its data source is served in.
        unnarrowed = View(view.snapshot, view.principal)
        shown = {each.pk: each for each in visibility.shown(documents, unnarrowed.versions_serving)}
        return [
            (self._figure if "figure" in match.data else self._document)(view, document, match)
            if (document := shown.get(match.data["document"]))
            else None
            for match in matches
        ]

    def _document(self, view: View, document: Document, match: engine.Match) -> Hit | None:
        for entry in self._templates[document.source_id]:
            assert entry.template is not None
            variables = {"dataSourceId": str(document.source_id), "path": document.name}
            if view.owns(entry, uri := entry.template.expand(variables)):
                return Hit.of(uri, match.title, match.excerpt, copy_of=document.origin)
        return None

    def _figure(self, view: View, document: Document, match: engine.Match) -> Hit | None:
        uri = visibility.figure_uri(document.source_id, match.data["figure"])
        resolved = view.find(uri)
        is_served = resolved is not None and resolved.handler.data_source_role == "figures"
        # Its document's name alone would find every picture in it.
        if is_served and match.within(engine.Item(title=match.title)):
            return Hit.of(uri, match.title, match.excerpt)
        return None


def _sources(
    principal: Principal, templates: list[LiveEntry], in_own_right: Container[int]
) -> dict[int, list[LiveEntry]]:
    versions = Version.objects.filter(pk__in=[entry.version_id for entry in templates])
    versions = versions.exclude(indexed=False)
    slugs = {pk: config.get("source") for pk, config in versions.values_list("pk", "config")}
    # An operator's own address for one source comes before the one that serves them all.
    return {
        source.pk: [
            entry
            for slug in (source.slug, "")
            for entry in templates
            if slugs.get(entry.version_id) == slug and source.follows_id not in in_own_right
        ]
        for source in visibility.visible_sources(principal)
    }
