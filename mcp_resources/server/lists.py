"""``resources/list`` and ``resources/templates/list``."""

from collections.abc import Callable, Coroutine, Hashable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import orjson

from mcp_resources.catalogue import listing
from mcp_resources.catalogue.children import Listings
from mcp_resources.catalogue.views import View
from mcp_resources.protocol import cursors
from mcp_resources.server.clients import Later, Request, Result
from mcp_resources.server.discovery import PRIVATE


def list_resources(request: Request) -> Result | Later:
    """One page of the resources, and of the templates' children, that the caller may see."""
    listings = request.site.children.listings(request.view(), request)
    if isinstance(listings, list):
        return _resources(request, listings)
    return _resources_later(request, listings)


def list_templates(request: Request) -> Result:
    """One page of the templates that the caller may see."""
    view = request.view()
    return _page(request, view, "resourceTemplates", partial(listing.templates, view), None)


async def _resources_later(request: Request, listings: Coroutine[Any, Any, Listings]) -> Result:
    return _resources(request, await listings)


def _resources(request: Request, listings: Listings) -> bytes:
    view = request.view()
    serials = tuple(each.serial for _, each in listings)
    return _page(request, view, "resources", partial(listing.resources, view, listings), serials)


def _page(
    request: Request,
    view: View,
    member: str,
    walk: Callable[[str], Iterator[listing.Row]],
    sources: Hashable,
) -> bytes:
    site, revision = request.site, request.revision
    after = cursors.decode(member, request.params.get("cursor"))
    key = (member, view.audience, revision, after, sources)
    page = site.pages.get(key)
    if page is None:
        size = site.settings.PAGE_SIZE
        rows = list(islice(walk(after), size + 1))
        result: dict[str, Any] = {member: [revision.trim(row.descriptor()) for row in rows[:size]]}
        if len(rows) > size:
            result["nextCursor"] = cursors.encode(member, rows[size - 1].place)
        page = orjson.dumps(result | PRIVATE if revision.stateless else result)[1:-1]
        site.pages.put(key, page, len(page) + len(after) + 500)
    return page
