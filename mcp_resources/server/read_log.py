"""Record each read and search: in the usage counts, the audit trail and the log."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import orjson
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from mcp_resources.catalogue import audit_trail
from mcp_resources.catalogue.visibility import OutOfView, ResolvedResource, View
from mcp_resources.core.exceptions import Cancelled, NotFound, ReadError, SourceLost
from mcp_resources.db.audit_rows import MAX_QUERY
from mcp_resources.server.clients.base import Request

logger = logging.getLogger("mcp_resources.reads")

_ACTIONS = {"tools/call": "fetch", "prompts/get": "prompt"}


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
    outcome = audited = "ok"
    reached: ResolvedResource | int | None = resource
    client, runtime = request.client, request.runtime
    if error is not None:
        outcome = audit_trail.outcome_of(error)
        # Not request.view(), which raises if the collection has gone meanwhile.
        collection = runtime.snapshot.collections.get(client.slug or "")
        view = View(runtime.snapshot, client.auth.principal, collection)
        audited, reached = audit_trail.explain(view, uri, resource, error)
        if resource is not None and (outcome == "failed" or _has_lost_content(resource, error)):
            runtime.usage.failed(resource.entry.id, str(error) or "Nothing was found there.")
    elif resource is not None:
        runtime.usage.reads[resource.entry.id] += 1
    action = _ACTIONS.get(request.method, "read")
    runtime.audit_trail.add(
        request.principal, client.address, client.slug, action, audited, uri, reached
    )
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


def record_search(request: Request, query: str, uris: Sequence[str] | None) -> None:
    """Record a search and the URIs that it gave, which are None if it failed."""
    client, templates = request.client, request.runtime.snapshot.addresses.templates
    results = [templates[uri].id if uri in templates else uri for uri in uris or ()]
    outcome = "failed" if uris is None else "ok" if uris else "not found"
    request.runtime.audit_trail.add(
        request.principal,
        client.address,
        client.slug,
        "search",
        outcome,
        query[: MAX_QUERY + 1],
        results=results,
    )


def _has_lost_content(resource: ResolvedResource, error: ReadError) -> bool:
    """Whether a listed resource has nothing behind it. A template promises no particular URI."""
    if isinstance(error, SourceLost):
        return True
    refused = isinstance(error, OutOfView) or isinstance(error.__cause__, PermissionDenied)
    return isinstance(error, NotFound) and resource.entry.template is None and not refused
