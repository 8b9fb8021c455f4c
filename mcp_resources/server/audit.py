"""Account for each read: in the usage counts, and in the log of who read what."""

import logging

import orjson
from django.utils import timezone

from mcp_resources.catalogue.views import Target
from mcp_resources.exceptions import Cancelled, InvalidParams, NotFound, ReadError
from mcp_resources.server.clients import Request

logger = logging.getLogger("mcp_resources.reads")

# Outcomes that say nothing of the entry's health.
_CALLERS_OWN = {NotFound: "not found", InvalidParams: "bad value", Cancelled: "cancelled"}


def record(request: Request, uri: str, target: Target | None, error: ReadError | None) -> None:
    """Account for one read that has ended."""
    outcome = "ok"
    if error is not None:
        outcome = next((v for k, v in _CALLERS_OWN.items() if isinstance(error, k)), "failed")
        if target is not None and outcome == "failed":
            request.site.usage.failed(target.entry.id, str(error))
    elif target is not None:
        request.site.usage.reads[target.entry.id] += 1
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
