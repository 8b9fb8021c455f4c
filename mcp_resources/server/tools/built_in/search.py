"""The ``search`` tool."""

from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mcp_resources.handlers.content import Child, ToolResult
from mcp_resources.search import find
from mcp_resources.server.clients.base import Request
from mcp_resources.server.tools.built_in import results
from mcp_resources.server.tools.methods import built_in


class Result(TypedDict):
    id: Annotated[str, Field(description="The URI to pass to fetch.")]
    title: str
    url: Annotated[str, Field(description="A page to cite.")]
    text: Annotated[str, Field(description="A snippet.")]
    offset: NotRequired[Annotated[int, Field(description="Where fetch has the snippet.")]]


class Results(TypedDict):
    results: list[Result]


@built_in(title="Search the catalogue", output_schema=Results)
async def search(
    request: Request, query: Annotated[str, Field(description="Plain words, in any language.")]
) -> ToolResult:
    """Search documents, other resources and the captions of figures, best match first.

    Read a result with fetch. An id with {variables} is a template: fill them in first.
    """
    runtime = request.runtime
    listings = runtime.children.listings(request.view(), request)
    if not isinstance(listings, list):
        listings = await listings
    hits = await find(query, request.view, listings, runtime.reader.budget)
    found = [
        Result(id=hit.uri, title=hit.title, url=results.url(request, hit.uri), text=hit.snippet)
        for hit in hits
    ]
    for hit, result in zip(hits, found, strict=True):
        if hit.offset and not hit.template:
            result["offset"] = hit.offset

    def build(count: int) -> ToolResult:
        links = [Child(hit.uri, hit.title) for hit in hits[:count] if not hit.template]
        return ToolResult(links, structured={"results": found[:count]})

    return results.fit(request, len(hits), build)
