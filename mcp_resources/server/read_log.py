"""Record each read: in the usage counts, and in the log of who read what."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import orjson
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from mcp_resources.catalogue.visibility import OutOfView, ResolvedResource
from mcp_resources.core.exceptions import Cancelled, InvalidParams, NotFound, ReadError, SourceLost
from mcp_resources.server.clients.base import Request

logger = logging.getLogger("mcp_resources.reads")

_OUTCOMES = {NotFound: "not found", InvalidParams: "bad value", Cancelled: "cancelled"}


def resolve(request: Request, uri: str, label: str | None = None) -> ResolvedResource:
    """The resource that a read reaches. If there is none, that is recorded."""
    try:
        return request.view().resolve(uri, label)
    except ReadError as error:
        record(request, uri, None, error)
        raise


@contextmanager
def recording(request: Request, resource: ResolvedResource) -> Iterator[None]:
    """Record the block as one read, however it ends."""
    try:
        yield
    except ReadError as error:
        record(request, resource.uri, resource, error)
        raise
    except asyncio.CancelledError:
        record(request, resource.uri, resource, Cancelled())
        raise
    record(request, resource.uri, resource, None)


def record(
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
    if isinstance(error, SourceLost):
        return True
    refused = isinstance(error, OutOfView) or isinstance(error.__cause__, PermissionDenied)
    return isinstance(error, NotFound) and resource.entry.template is None and not refused
