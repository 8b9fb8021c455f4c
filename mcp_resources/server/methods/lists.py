"""``resources/list`` and ``resources/templates/list``."""

from collections.abc import Coroutine, Hashable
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
        cached = request.runtime.pages.get(_key(request, member, position, listings))
        if cached is not None:
            return cached
    return _page(request, member, sections, position, listings)


def _key(request: Request, member: str, position: str, listings: Listings) -> Hashable:
    sources = tuple(each.serial for _, each in listings)
    return member, request.view().audience, request.revision, position, sources


async def _page(
    request: Request,
    member: str,
    sections: str,
    position: str,
    listings: Listings | Coroutine[Any, Any, Listings],
) -> Result:
    runtime = request.runtime
    if not isinstance(listings, list):
        listings = await listings
    # After a publish, every subscribed host lists at once.
    await runtime.reader.turns.wait()
    key = _key(request, member, position, listings)
    if (cached := runtime.pages.get(key)) is not None:
        return cached
    page = listing.Page(sections, runtime.settings.PAGE_SIZE)
    page.fill(request.view(), listings, position)
    if page.keyed:
        await runtime.child_watches.settle(request.client.listeners)
        await page.fill_by_key(runtime.reader, request.view, request)
    result = _result(request, member, page)
    if page.keyed or page.gaps:
        return result
    encoded = orjson.dumps(result)[1:-1]
    runtime.pages.put(key, encoded, len(encoded) + len(position) + 500)
    return encoded


def _result(request: Request, member: str, page: listing.Page) -> dict[str, Any]:
    revision, size = request.revision, page.size
    result: dict[str, Any] = {member: [revision.trim(row.descriptor()) for row in page.rows[:size]]}
    if len(page.rows) > size:
        result["nextCursor"] = cursors.encode(member, page.position(size))
    if page.gaps:
        result["_meta"] = page.meta()
    return result | PRIVATE if revision.stateless else result
