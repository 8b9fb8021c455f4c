"""The ``search`` tool."""

from bisect import bisect_left
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mcp_resources.core import conf
from mcp_resources.handlers.content import ToolResult
from mcp_resources.search import Hit, Searcher, describe, find
from mcp_resources.server import read_log
from mcp_resources.server.clients.base import Request
from mcp_resources.server.tools.built_in import results
from mcp_resources.server.tools.methods import built_in

DEFAULT_LIMIT, MAX_LIMIT = 10, 50
# What a result may take of the model's context, with its second copy as text.
CHARACTERS_PER_RESULT = 990
# Snippets are shortened down to the last of these before a result is left out.
SNIPPET_LENGTHS = range(250, 49, -10)


class Result(TypedDict):
    id: Annotated[str, Field(description="The URI to pass to fetch.")]
    title: str
    url: Annotated[str, Field(description="A page to cite.")]
    text: Annotated[str, Field(description="A snippet.")]
    section: Annotated[str, Field(description="The heading of the section that matched.")]
    offset: Annotated[int, Field(description="Where fetch has that section.")]
    length: Annotated[int, Field(description="Its characters, or 0 if no text was searched.")]


class Results(TypedDict):
    results: list[Result]
    incomplete: NotRequired[Annotated[str, Field(description="What could not be searched.")]]


@built_in(title="Search the catalogue", output_schema=Results, site_notes=describe)
async def search(
    request: Request,
    query: Annotated[str, Field(description="A question, or a few words.")],
    limit: Annotated[int, Field(ge=1, le=MAX_LIMIT, description="The most results.")] = (
        DEFAULT_LIMIT
    ),
    tag: Annotated[str, Field(description="Search only what has this tag.")] = "",
) -> ToolResult:
    """Search this catalogue, best match first.

    To read the section that matched, pass a result's id, offset and length to fetch. An id with
    {variables} is a template: fill them in first.
    """
    searcher = Searcher(request, request.view, request.runtime.children, tag or None)
    uris = None
    try:
        result = await answer(searcher, query, results.site(request), limit)
        uris = [each["id"] for each in result.structured["results"]]
        return result
    finally:
        read_log.record_search(request, query, uris)


async def answer(
    searcher: Searcher, query: str, site: str, limit: int = DEFAULT_LIMIT
) -> ToolResult:
    """The tool's result. ``site`` is what its pages' addresses start with."""
    hits, unchecked = await find(query, searcher, limit)
    found = [_result(site, hit) for hit in hits]
    gaps = f"Matches under {', '.join(unchecked)} are missing: the back end did not answer."

    def build(count: int, longest: int) -> ToolResult:
        cut = [each | {"text": _shortened(each["text"], longest)} for each in found[:count]]
        return ToolResult(structured={"results": cut} | ({"incomplete": gaps} if unchecked else {}))

    room = CHARACTERS_PER_RESULT * max(limit, DEFAULT_LIMIT)
    room = min(room, conf.current().MAX_TOOL_CHARACTERS)
    fitting = bisect_left(
        SNIPPET_LENGTHS[:-1], True, key=lambda n: results.size(build(len(found), n)) <= room
    )
    return results.fit(len(found), lambda n: build(n, SNIPPET_LENGTHS[fitting]), room)


def _result(site: str, hit: Hit) -> Result:
    section, offset, length, snippet = hit.excerpt
    return Result(
        id=hit.uri,
        title=hit.title,
        url=results.url(site, hit.uri, hit.url),
        text=snippet,
        section=section,
        offset=offset,
        length=length,
    )


def _shortened(snippet: str, longest: int) -> str:
    return snippet if len(snippet) <= longest else f"{snippet[:longest].rstrip()}…"
