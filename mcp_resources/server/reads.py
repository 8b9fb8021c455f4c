"""``resources/read``."""

from collections.abc import Coroutine
from functools import partial
from typing import Any

from mcp_resources.access import PUBLIC, Access
from mcp_resources.catalogue.encoding import Reading
from mcp_resources.catalogue.views import Target
from mcp_resources.exceptions import Cancelled, InvalidParams, NotFound, ReadError
from mcp_resources.server import asking, params
from mcp_resources.server.clients import Later, Request, Result

_OPEN_TO_ALL = Access(PUBLIC)
_NOT_KEPT = b',"ttlMs":0,"cacheScope":"private"'


def read(request: Request) -> Result | Later:
    """The contents of a URI, in its live version or the one that the client pins."""
    uri = params.uri(request, request.params.get("uri"))
    label = params.ours(request, "version")
    target = request.view().resolve(uri, label)
    if target.handler.asks:
        return asking.with_input(request, partial(_read_afresh, request, uri, label))
    reading = fetch(request, target, label)
    if isinstance(reading, Reading):
        return _members(request, target, reading, uri, label)
    return _members_later(request, target, reading, uri, label)


def fetch(
    request: Request, target: Target, label: str | None = None
) -> Reading | Coroutine[Any, Any, Reading]:
    """Read a target for a caller, and count the read."""
    site = request.site
    site.usage.reads[target.entry.id] += 1
    try:
        reading = site.reader.read(target, request)
    except ReadError as error:
        _count_failure(request, target, error)
        raise
    if isinstance(reading, Reading):
        return reading
    return _fetch_later(request, target, reading, label)


async def _fetch_later(
    request: Request, target: Target, later: Coroutine[Any, Any, Reading], label: str | None
) -> Reading:
    try:
        reading = await later
    except ReadError as error:
        _count_failure(request, target, error)
        raise
    # The entry may have been retired or hidden while its back end took its time.
    await request.client.refresh()
    entry = request.view().resolve(target.uri, label).entry
    if entry.id != target.entry.id:
        raise NotFound
    target.entry = entry
    return reading


def _count_failure(request: Request, target: Target, error: ReadError) -> None:
    if not isinstance(error, NotFound | InvalidParams | Cancelled):
        request.site.usage.failed(target.entry.id, str(error))


async def _read_afresh(request: Request, uri: str, label: str | None) -> Result:
    target = request.view().resolve(uri, label)
    reading = fetch(request, target, label)
    if not isinstance(reading, Reading):
        reading = await reading
    return _members(request, target, reading, uri, label)


async def _members_later(
    request: Request,
    target: Target,
    later: Coroutine[Any, Any, Reading],
    uri: str,
    label: str | None,
) -> Result:
    return _members(request, target, await later, uri, label)


def _members(
    request: Request, target: Target, reading: Reading, uri: str, label: str | None
) -> bytes:
    revision, hint = request.revision, reading.hint
    if not revision.stateless:
        return reading.members(uri, revision.has("_meta"))
    # A client's cache does not tell a pinned read from a plain one.
    if label is not None or request.answers:
        return reading.members(uri, True, _NOT_KEPT)
    public = (
        hint.scope == "public" and target.handler.shared and target.entry.access == _OPEN_TO_ALL
    )
    ending = b',"ttlMs":%d,"cacheScope":"%b"' % (hint.ttl_ms, b"public" if public else b"private")
    return reading.members(uri, True, ending)
