"""``resources/list`` and ``resources/templates/list``."""

from collections.abc import Callable, Coroutine, Iterator
from itertools import islice
from typing import Any

import orjson

from mcp_resources.catalogue import listing
from mcp_resources.catalogue.children import Listings
from mcp_resources.catalogue.visibility import View
from mcp_resources.protocol import cursors
from mcp_resources.server import registry
from mcp_resources.server.clients.base import Later, Request, Result
from mcp_resources.server.methods.discovery import PRIVATE

_Walk = Callable[[View, Listings, str], Iterator[listing.Row]]

registry.capability("resources", {"subscribe": True, "listChanged": True})


@registry.method("resources/list")
def list_resources(request: Request) -> Result | Later:
    """One page of the resources, and of the templates' children, that the caller may see."""
    return _list(request, "resources", listing.resources, mounts=False)


@registry.method("resources/templates/list")
def list_templates(request: Request) -> Result | Later:
    """One page of the templates that the caller may see, those of mounts included."""
    return _list(request, "resourceTemplates", listing.templates, mounts=True)


def _list(request: Request, member: str, walk: _Walk, mounts: bool) -> Result | Later:
    listings = request.runtime.children.listings(request.view(), request, mounts=mounts)
    if isinstance(listings, list):
        return _page(request, member, walk, listings)
    return _page_later(request, member, walk, listings)


async def _page_later(
    request: Request, member: str, walk: _Walk, listings: Coroutine[Any, Any, Listings]
) -> Result:
    return _page(request, member, walk, await listings)


def _page(request: Request, member: str, walk: _Walk, listings: Listings) -> bytes:
    view, sources = request.view(), tuple(each.serial for _, each in listings)
    runtime, revision = request.runtime, request.revision
    after = cursors.decode(member, request.params.get("cursor"))
    key = (member, view.audience, revision, after, sources)
    page = runtime.pages.get(key)
    if page is None:
        size = runtime.settings.PAGE_SIZE
        rows = list(islice(walk(view, listings, after), size + 1))
        result: dict[str, Any] = {member: [revision.trim(row.descriptor()) for row in rows[:size]]}
        if len(rows) > size:
            result["nextCursor"] = cursors.encode(member, rows[size - 1].place)
        page = orjson.dumps(result | PRIVATE if revision.stateless else result)[1:-1]
        runtime.pages.put(key, page, len(page) + len(after) + 500)
    return page
