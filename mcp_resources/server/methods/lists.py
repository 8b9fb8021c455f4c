"""``resources/list`` and ``resources/templates/list``."""

from collections.abc import Coroutine
from typing import Any

import orjson

from mcp_resources.catalogue import listing
from mcp_resources.catalogue.children import Listings
from mcp_resources.protocol import cursors
from mcp_resources.server import registry
from mcp_resources.server.clients.base import Later, Request, Result
from mcp_resources.server.methods.discovery import PRIVATE

registry.capability("resources", {"subscribe": True, "listChanged": True})


@registry.method("resources/list")
def list_resources(request: Request) -> Result | Later:
    """One page of the resources, and of the templates' children, that the caller may see."""
    return _list(request, "resources", listing.RESOURCES)


@registry.method("resources/templates/list")
def list_templates(request: Request) -> Result | Later:
    """One page of the templates that the caller may see, those of mounts included."""
    return _list(request, "resourceTemplates", listing.TEMPLATES)


def _list(request: Request, member: str, sections: str) -> Result | Later:
    position = cursors.decode(member, request.params.get("cursor"))
    templates = listing.held_templates(request.view(), sections)
    listings = request.runtime.children.listings(templates, request)
    if isinstance(listings, list):
        return _page(request, member, sections, position, listings)
    return _page_later(request, member, sections, position, listings)


async def _page_later(
    request: Request,
    member: str,
    sections: str,
    position: str,
    listings: Coroutine[Any, Any, Listings],
) -> Result:
    result = _page(request, member, sections, position, await listings)
    return await result if isinstance(result, Coroutine) else result


def _page(
    request: Request, member: str, sections: str, position: str, listings: Listings
) -> Result | Later:
    runtime, view = request.runtime, request.view()
    sources = tuple(each.serial for _, each in listings)
    key = (member, view.audience, request.revision, position, sources)
    if (cached := runtime.pages.get(key)) is not None:
        return cached
    page = listing.Page(sections, runtime.settings.PAGE_SIZE)
    page.fill(view, listings, position)
    if page.keyed:
        return _keyed_page(request, member, page)
    result = _result(request, member, page)
    if page.gaps:
        return result
    encoded = orjson.dumps(result)[1:-1]
    runtime.pages.put(key, encoded, len(encoded) + len(position) + 500)
    return encoded


async def _keyed_page(request: Request, member: str, page: listing.Page) -> Result:
    runtime = request.runtime
    await runtime.child_watches.settle(request.client.listeners)
    await page.fill_by_key(runtime.reader, request.view, request)
    return _result(request, member, page)


def _result(request: Request, member: str, page: listing.Page) -> dict[str, Any]:
    revision, size = request.revision, page.size
    result: dict[str, Any] = {member: [revision.trim(row.descriptor()) for row in page.rows[:size]]}
    if len(page.rows) > size:
        result["nextCursor"] = cursors.encode(member, page.position(size))
    if page.gaps:
        result["_meta"] = page.meta()
    return result | PRIVATE if revision.stateless else result
