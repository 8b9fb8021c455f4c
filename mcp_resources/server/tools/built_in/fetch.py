"""The ``fetch`` tool."""

import sys
from collections.abc import Hashable
from typing import Annotated, Any

import orjson
from pydantic import Field

from mcp_resources.catalogue import text_rendering
from mcp_resources.catalogue.reading import OVERHEAD
from mcp_resources.catalogue.visibility import OutOfView, ResolvedResource
from mcp_resources.core import threads
from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.core.singleflight import SingleFlight
from mcp_resources.handlers.content import ToolResult
from mcp_resources.search import citation
from mcp_resources.server import params, read_log
from mcp_resources.server.clients.base import Request
from mcp_resources.server.methods import reads
from mcp_resources.server.tools.built_in import pictures, results
from mcp_resources.server.tools.methods import built_in

_POOL_NAME = "texts"
# A smaller text is rendered on the event loop, which is quicker than starting a thread.
_SMALL_BYTES = 16_384

_renderings: SingleFlight[Hashable, text_rendering.Rendering] = SingleFlight()


@built_in(title="Read a resource")
async def fetch(
    request: Request,
    id: Annotated[str, Field(description="A URI, as search and list_resources give them.")],
    offset: Annotated[int, Field(ge=0, description="The character to start at.")] = 0,
    length: Annotated[int, Field(ge=0, description="The most characters, or 0 for a slice.")] = 0,
) -> ToolResult:
    """Read a resource. PDF and Office files come as text, and images as images.

    For one section, pass a search result's offset and length. A long text comes in slices: call
    again with metadata.nextOffset as the offset.
    """
    uri, view = params.uri(request, id), request.view()
    page = None
    if template := text_rendering.template_at(view, uri):
        title, rendering = text_rendering.explain(template)
    else:
        resource = read_log.resolve(request, uri)
        with read_log.recording(request, resource):
            rendering = await _read(request, resource)
        title, page = await citation(request.runtime.reader, request, resource)
        title = title[: text_rendering.TITLE_CHARACTERS] or text_rendering.title(
            resource, rendering
        )
    text, url = rendering.text, results.url(results.site(request), uri, page)
    if offset > len(text):
        raise InvalidParams(f"The offset is past the end of the text, at {len(text)}.")

    def build(count: int) -> ToolResult:
        metadata: dict[str, Any] = {"offset": offset, "length": len(text)}
        if rendering.mime_type:
            metadata["mimeType"] = rendering.mime_type
        if (end := offset + count) < len(text):
            metadata["nextOffset"] = end
            metadata["more"] = f"This is a slice. For the next, call fetch with offset {end}."
        document = {"id": uri, "title": title, "text": text[offset:end], "url": url}
        return ToolResult(structured=document | {"metadata": metadata})

    room = request.runtime.settings.MAX_TOOL_CHARACTERS
    result = results.fit(min(len(text) - offset, length or room, room), build)
    if offset or not rendering.media:
        return result
    content = [orjson.dumps(result.structured).decode(), *rendering.media]
    # Given structured content, some hosts show the model nothing else. So fetch promises none.
    has_picture = any(map(pictures.is_picture, rendering.media))
    return ToolResult(content, structured=None if has_picture else result.structured)


async def _read(request: Request, resource: ResolvedResource) -> text_rendering.Rendering:
    contents = await reads.fetch(request, resource)
    if contents.size < _SMALL_BYTES and text_rendering.is_plain(contents, resource.uri):
        return text_rendering.render(contents, resource.uri)
    # Content that can change is cached by its digest, so that no stale text is served.
    fixed = resource.handler.static and resource.handler.shared
    version = (
        resource.version_id if fixed else await threads.query(contents.digest, pool_name=_POOL_NAME)
    )
    key = (resource.uri, version)
    cache = request.runtime.reader.budget.cache(text_rendering.Rendering)

    async def render() -> text_rendering.Rendering:
        made = await threads.query(
            lambda: pictures.fitted(text_rendering.render(contents, resource.uri)),
            pool_name="extraction",
        )
        size = sys.getsizeof(made.text) + sum(len(each.data) for each in made.media)
        cache.put(key, made, size + OVERHEAD)
        return made

    rendering = cache.get(key) or await _renderings.join((request.runtime, key), render)
    # The entry may have been retired or hidden while its text was extracted.
    await request.client.refresh()
    if not request.view().owns(resource.entry, resource.uri):
        raise OutOfView
    return rendering
