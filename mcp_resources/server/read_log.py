"""Account for each read: in the usage counts, and in the log of who read what."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import orjson
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from mcp_resources.catalogue.visibility import OutOfView, ResolvedResource
from mcp_resources.core.exceptions import Cancelled, InvalidParams, NotFound, ReadError
from mcp_resources.server.clients.base import Request

logger = logging.getLogger("mcp_resources.reads")

_OUTCOMES = {NotFound: "not found", InvalidParams: "bad value", Cancelled: "cancelled"}


@contextmanager
def recording(request: Request, target: ResolvedResource) -> Iterator[None]:
    """Account for the block as one read, however it ends."""
    try:
        yield
    except ReadError as error:
        record(request, target.uri, target, error)
        raise
    except asyncio.CancelledError:
        record(request, target.uri, target, Cancelled())
        raise
    record(request, target.uri, target, None)


def record(
    request: Request, uri: str, target: ResolvedResource | None, error: ReadError | None
) -> None:
    """Account for one read that has ended."""
    outcome = "ok"
    if error is not None:
        outcome = next((v for k, v in _OUTCOMES.items() if isinstance(error, k)), "failed")
        if target is not None and (outcome == "failed" or _has_lost_content(target, error)):
            request.runtime.usage.failed(target.entry.id, str(error) or "Nothing was found there.")
    elif target is not None:
        request.runtime.usage.reads[target.entry.id] += 1
    if logger.isEnabledFor(logging.INFO):
        fields = {
            "time": timezone.now(),
            "user": request.principal.username or None,
            "address": request.client.address,
            "collection": request.client.slug,
            "method": request.method,
            "uri": uri,
            "entry": target.entry.id if target else None,
            "version": target.label if target else None,
            "outcome": outcome,
        }
        # As JSON, so that a client's text cannot pass for a line of its own.
        logger.info("%s", orjson.dumps(fields).decode(), extra={"read": fields})


def _has_lost_content(target: ResolvedResource, error: ReadError) -> bool:
    """Whether a listed resource has nothing behind it. A template promises no particular URI."""
    refused = isinstance(error, OutOfView) or isinstance(error.__cause__, PermissionDenied)
    return isinstance(error, NotFound) and target.entry.template is None and not refused
