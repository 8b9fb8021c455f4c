"""``resources/read``."""

from functools import partial

from mcp_resources.catalogue import long_uris
from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.visibility import OutOfView, ResolvedResource
from mcp_resources.core import reply_memory
from mcp_resources.core.access import PUBLIC, Access
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.server import input_requests, params, read_log, registry
from mcp_resources.server.clients.base import Later, Request, Result

_OPEN_TO_ALL = Access(PUBLIC)
_NO_CACHE = b',"ttlMs":0,"cacheScope":"private"'


@registry.method("resources/read")
def read(request: Request) -> Result | Later:
    """The contents of a URI, in its live version or the one that the client pins."""
    uri = params.uri(request, request.params.get("uri"))
    label = params.catalogue_meta(request, "version")
    resource = None
    try:
        resource = request.view().resolve(uri, label)
        if resource.handler.asks:
            return input_requests.with_input(
                request, partial(_read_later, request, None, uri, label)
            )
        contents = request.runtime.reader.read_now(resource, request)
    except ReadError as error:
        read_log.record(request, uri, resource, error)
        raise
    if contents is None or contents.size > reply_memory.SMALL_BYTES:
        return _read_later(request, resource, uri, label)
    read_log.record(request, uri, resource, None)
    return _members(request, resource, contents, uri, label)


async def fetch(
    request: Request, resource: ResolvedResource, label: str | None = None
) -> EncodedContents:
    """Read a resource, and check access again afterwards. Call it in ``read_log.recording``."""

    async def read() -> EncodedContents:
        contents = await request.runtime.reader.read(resource, request)
        reply_memory.reserve(contents.size)
        return contents

    contents = await reply_memory.with_room(read)
    # The entry may have been retired or hidden while its back end took its time.
    await request.client.refresh()
    entry = (await long_uris.resolve(request.view(), resource.uri, label)).entry
    if entry.id != resource.entry.id:
        raise OutOfView
    resource.entry = entry
    return contents


async def _read_later(
    request: Request, resource: ResolvedResource | None, uri: str, label: str | None
) -> Result:
    resource = resource or request.view().resolve(uri, label)
    with read_log.recording(request, resource):
        contents = await fetch(request, resource, label)
    return _members(request, resource, contents, uri, label)


def _members(
    request: Request,
    resource: ResolvedResource,
    contents: EncodedContents,
    uri: str,
    label: str | None,
) -> bytes:
    revision = request.revision
    if not revision.stateless:
        return contents.members(uri, revision.has("_meta"))
    # A client's cache does not tell a pinned read from a plain one.
    if label is not None or request.answers or request.state is not None:
        return contents.members(uri, True, _NO_CACHE)
    return contents.members(
        uri, True, hint_members(contents, resource.handler, resource.entry.access)
    )


def hint_members(contents: EncodedContents, handler: ResourceHandler, access: Access) -> bytes:
    """A read's cache hint. It is public only for shared content that anyone may see."""
    hint = contents.hint
    if hint.scope == "public" and handler.shared and access == _OPEN_TO_ALL:
        return b',"ttlMs":%d,"cacheScope":"public"' % hint.ttl_ms
    return b',"ttlMs":%d,"cacheScope":"private"' % hint.ttl_ms if hint.ttl_ms else _NO_CACHE
