"""``resources/read``, and the record of each read in the usage counts and the log."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import orjson
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.visibility import OutOfView, ResolvedResource
from mcp_resources.core.access import PUBLIC, Access
from mcp_resources.core.exceptions import Cancelled, InvalidParams, NotFound, ReadError
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.server import input_requests, params, registry
from mcp_resources.server.clients.base import Later, Request, Result

logger = logging.getLogger("mcp_resources.reads")

_OUTCOMES = {NotFound: "not found", InvalidParams: "bad value", Cancelled: "cancelled"}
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
        _record(request, uri, resource, error)
        raise
    if contents is None:
        return _read_later(request, resource, uri, label)
    _record(request, uri, resource, None)
    return _members(request, resource, contents, uri, label)


async def fetch(
    request: Request, resource: ResolvedResource, label: str | None = None
) -> EncodedContents:
    """Read a resource, and check access again afterwards. Call it in ``recording``."""
    contents = await request.runtime.reader.read(resource, request)
    # The entry may have been retired or hidden while its back end took its time.
    await request.client.refresh()
    entry = request.view().resolve(resource.uri, label).entry
    if entry.id != resource.entry.id:
        raise OutOfView
    resource.entry = entry
    return contents


async def _read_later(
    request: Request, resource: ResolvedResource | None, uri: str, label: str | None
) -> Result:
    resource = resource or request.view().resolve(uri, label)
    with recording(request, resource):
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


@contextmanager
def recording(request: Request, resource: ResolvedResource) -> Iterator[None]:
    """Record the block as one read, however it ends."""
    try:
        yield
    except ReadError as error:
        _record(request, resource.uri, resource, error)
        raise
    except asyncio.CancelledError:
        _record(request, resource.uri, resource, Cancelled())
        raise
    _record(request, resource.uri, resource, None)


def _record(
    request: Request, uri: str, resource: ResolvedResource | None, error: ReadError | None
) -> None:
    """Record one read that has ended."""
    outcome = "ok"
    if error is not None:
        outcome = next((v for k, v in _OUTCOMES.items() if isinstance(error, k)), "failed")
        if resource is not None and (outcome == "failed" or _has_lost_content(resource, error)):
            request.runtime.usage.failed(
                resource.entry.id, str(error) or "Nothing was found there."
            )
    elif resource is not None:
        request.runtime.usage.reads[resource.entry.id] += 1
    if logger.isEnabledFor(logging.INFO):
        fields = {
            "time": timezone.now(),
            "user": request.principal.username or None,
            "address": request.client.address,
            "collection": request.client.slug,
            "method": request.method,
            "uri": uri,
            "entry": resource.entry.id if resource else None,
            "version": resource.label if resource else None,
            "outcome": outcome,
        }
        # As JSON, so that a client's text cannot pass for a line of its own.
        logger.info("%s", orjson.dumps(fields).decode(), extra={"read": fields})


def _has_lost_content(resource: ResolvedResource, error: ReadError) -> bool:
    """Whether a listed resource has nothing behind it. A template promises no particular URI."""
    refused = isinstance(error, OutOfView) or isinstance(error.__cause__, PermissionDenied)
    return isinstance(error, NotFound) and resource.entry.template is None and not refused
