"""Run a search: the engine ranks, and each match is kept only if the caller could read it now."""

from collections import defaultdict
from collections.abc import Sequence

from django.conf.locale import LANG_INFO

from mcp_resources.search import audiences, children, engine, entry_indexing
from mcp_resources.search.datasources.document_hits import DocumentHits
from mcp_resources.search.hits import Hit, Searcher


async def find(query: str, searcher: Searcher, limit: int) -> list[Hit]:
    """The resources that match best, each once."""
    documents = DocumentHits(searcher)
    await documents.open()

    async def admit_from(source: str, matches: list[engine.Match]) -> list[Hit | None]:
        if source == entry_indexing.SOURCE:
            return [_entry_hit(searcher, match) for match in matches]
        if source == children.SOURCE:
            return [children.hit(searcher, match) for match in matches]
        if source in documents.sources:
            return await documents.admit(matches)
        return [None] * len(matches)

    async def admit(matches: Sequence[engine.Match]) -> list[Hit | None]:
        by_source = defaultdict(list)
        for match in matches:
            by_source[match.source].append(match)
        hits = {source: iter(await admit_from(source, each)) for source, each in by_source.items()}
        return [next(hits[match.source]) for match in matches]

    filters = [[*audiences.of_view(searcher.view()), *documents.labels]]
    if searcher.tag is not None:
        filters.append([audiences.of_tag(searcher.tag), *documents.labels])
    return await engine.search(query, admit, limit, filters, await children.unstored(searcher))


def describe() -> str:
    """How this site matches a query, in a sentence for a model."""
    if engine.uses_meaning():
        return "It matches by meaning as well as by words."
    notes = "It matches by words and not by meaning, so use the words that the text would."
    names = [str(LANG_INFO.get(code, {}).get("name", code)) for code in engine.languages()]
    return f"{notes} Endings are ignored in {' and '.join(names)}." if names else notes


def _entry_hit(searcher: Searcher, match: engine.Match) -> Hit | None:
    entry = searcher.view().snapshot.entries.get(int(match.key))
    if not (entry and searcher.covers(entry) and match.stamp == str(entry.version_id)):
        return None
    # For a template, fetch explains the variables, and has no such section.
    excerpt = match.excerpt._replace(offset=0, length=0) if entry.template else match.excerpt
    return Hit.of(entry.key, match.title, excerpt)
