"""Put a skill's ``SKILL.md`` before its other files, since it says how those are used."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcp_resources.catalogue import skills
from mcp_resources.core.exceptions import ReadError
from mcp_resources.search.hits import Hit, Searcher

# How far down the ranking to look for a SKILL.md that its own files have pushed out.
DEPTH = 100


async def instructions_first(
    hits: list[Hit], searcher: Searcher, search: Callable[[int], Awaitable[list[Hit]]]
) -> list[Hit]:
    """As many hits, with each ``SKILL.md`` that matches moved up to its skill's best file."""
    leads = [await _skill_uri(searcher, hit.uri) for hit in hits]
    by_uri = {hit.uri: hit for hit in hits}
    if any(uri and uri not in by_uri for uri in leads):
        by_uri = {hit.uri: hit for hit in await search(DEPTH)} | by_uri
    pairs = ((by_uri.get(uri, hit), hit) for uri, hit in zip(leads, hits, strict=True))
    return list(dict.fromkeys(hit for pair in pairs for hit in pair))[: len(hits)]


async def _skill_uri(searcher: Searcher, uri: str) -> str:
    """The URI of the skill that a file belongs to, or an empty string."""
    resource = searcher.view().find(uri)
    if resource and skills.may_serve(resource.entry):
        # A skill that cannot be loaded must not cost the caller their results.
        with suppress(ReadError):
            held = await skills.load(searcher.children.reader, resource.entry, searcher.call)
            return skill.uri if (skill := held.around(resource.uri)) else ""
    return ""
