"""``resources/read``."""

from functools import partial

from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.visibility import OutOfView, ResolvedResource
from mcp_resources.core.access import PUBLIC, Access
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.server import input_requests, params, read_log, registry
from mcp_resources.server.clients.base import Later, Request, Result

_OPEN_TO_ALL = Access(PUBLIC)
_NOT_KEPT = b',"ttlMs":0,"cacheScope":"private"'


@registry.method("resources/read")
def read(request: Request) -> Result | Later:
    """The contents of a URI, in its live version or the one that the client pins."""
    uri = params.uri(request, request.params.get("uri"))
    label = params.ours(request, "version")
    target = None
    try:
        target = request.view().resolve(uri, label)
        if target.handler.asks:
            return input_requests.with_input(
                request, partial(_read_later, request, None, uri, label)
            )
        reading = request.runtime.reader.read_now(target, request)
    except ReadError as error:
        read_log.record(request, uri, target, error)
        raise
    if reading is None:
        return _read_later(request, target, uri, label)
    read_log.record(request, uri, target, None)
    return _members(request, target, reading, uri, label)


async def fetch(
    request: Request, target: ResolvedResource, label: str | None = None
) -> EncodedContents:
    """Read a target for a caller, however long that takes. Call it in ``audit.recording``."""
    reading = await request.runtime.reader.read(target, request)
    # The entry may have been retired or hidden while its back end took its time.
    await request.client.refresh()
    entry = request.view().resolve(target.uri, label).entry
    if entry.id != target.entry.id:
        raise OutOfView
    target.entry = entry
    return reading


async def _read_later(
    request: Request, target: ResolvedResource | None, uri: str, label: str | None
) -> Result:
    target = target or request.view().resolve(uri, label)
    with read_log.recording(request, target):
        reading = await fetch(request, target, label)
    return _members(request, target, reading, uri, label)


def _members(
    request: Request,
    target: ResolvedResource,
    reading: EncodedContents,
    uri: str,
    label: str | None,
) -> bytes:
    revision = request.revision
    if not revision.stateless:
        return reading.members(uri, revision.has("_meta"))
    # A client's cache does not tell a pinned read from a plain one.
    if label is not None or request.answers or request.state is not None:
        return reading.members(uri, True, _NOT_KEPT)
    return reading.members(uri, True, hint_members(reading, target.handler, target.entry.access))


def hint_members(reading: EncodedContents, handler: ResourceHandler, access: Access) -> bytes:
    """A read's cache hint. It is public only for shared content that anyone may see."""
    hint = reading.hint
    if hint.scope == "public" and handler.shared and access == _OPEN_TO_ALL:
        return b',"ttlMs":%d,"cacheScope":"public"' % hint.ttl_ms
    return b',"ttlMs":%d,"cacheScope":"private"' % hint.ttl_ms if hint.ttl_ms else _NOT_KEPT
