"""OpenTelemetry traces and metrics, named by its conventions for MCP. Imported only when on."""

import time
from collections.abc import Callable
from dataclasses import replace

from opentelemetry import metrics, propagate, trace

from mcp_resources.protocol.jsonrpc import Message
from mcp_resources.server.clients.base import Request
from mcp_resources.server.outcomes import ErrorReply, Pending

_CARRIED = ("traceparent", "tracestate", "baggage")
_BUCKETS = (0.0001, 0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300)

_tracer = trace.get_tracer("mcp_resources")
_durations = metrics.get_meter("mcp_resources").create_histogram(
    "mcp.server.operation.duration",
    unit="s",
    description="The time from a request's arrival to its reply.",
    explicit_bucket_boundaries_advisory=_BUCKETS,
)


def observe(request: Request, serve: Callable[[], bytes | Pending]) -> bytes | Pending:
    """Serve a request inside a span, which those that its handler starts are children of."""
    started = time.perf_counter()
    labels = {"mcp.method.name": request.method, "mcp.protocol.version": request.revision.name}
    details = {"jsonrpc.request.id": str(request.id)[:100]}
    if isinstance(uri := request.params.get("uri"), str):
        details["mcp.resource.uri"] = uri[: request.runtime.settings.MAX_URI_BYTES]
    parent = propagate.extract(_carrier(request.meta, request.headers.get))
    span = _tracer.start_span(request.method, parent, trace.SpanKind.SERVER, labels | details)

    def end(reply: bytes | None) -> None:
        if isinstance(reply, ErrorReply):
            code = str(reply.error.code)
            labels.update({"error.type": code, "rpc.response.status_code": code})
            span.set_attributes(labels)
            span.set_status(trace.StatusCode.ERROR, reply.error.message)
        span.end()
        _durations.record(time.perf_counter() - started, labels)

    async def end_later(pending: Pending) -> bytes | None:
        reply = None
        try:
            with trace.use_span(span):
                reply = await pending.work
        finally:
            end(reply)
        return reply

    with trace.use_span(span):
        outcome = serve()
    if isinstance(outcome, Pending):
        return replace(outcome, work=end_later(outcome), inner=(outcome.work, *outcome.inner))
    end(outcome)
    return outcome


def _carrier(meta: Message, header: Callable[[bytes], bytes | None]) -> dict[str, str]:
    given = {
        key: meta.get(key) or (header(key.encode()) or b"").decode("latin-1") for key in _CARRIED
    }
    return {key: value for key, value in given.items() if isinstance(value, str) and value}
