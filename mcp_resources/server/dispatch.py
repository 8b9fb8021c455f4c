"""From a message to its reply, for every transport and revision.

A method returns its result at once when it has nothing to wait for, and otherwise a coroutine.
So a request that is answered from the cache creates no task.
"""

import time
from collections.abc import Coroutine
from typing import Any

import orjson

from mcp_resources.catalogue.invocation import crash
from mcp_resources.core import threads
from mcp_resources.core.exceptions import Crash, InvalidParams, NotFound, ReadError
from mcp_resources.protocol import errors, jsonrpc
from mcp_resources.protocol.errors import RpcError
from mcp_resources.protocol.jsonrpc import Malformed, Message, RequestId
from mcp_resources.protocol.revisions import (
    CAPABILITIES_KEY,
    LATEST_HANDSHAKE,
    LOG_LEVEL_KEY,
    LOG_LEVELS,
    REVISIONS,
    SERVER_INFO_KEY,
    VERSION_KEY,
)
from mcp_resources.server import registry
from mcp_resources.server.clients.base import Client, Later, Request, Result
from mcp_resources.server.outcomes import Outcome, Pending, error_reply
from mcp_resources.server.runtime import unavailable

_NOTHING: Message = {}
_BEFORE_HANDSHAKE = ("initialize", "ping")
_RESULTS = (bytes, dict)

registry.load()


def handle(client: Client, data: bytes, now: float) -> Outcome:
    """The outcome of one inbound message or batch. It never raises."""
    try:
        message = jsonrpc.parse(data, client.runtime.settings.MAX_MESSAGE_DEPTH)
    except RpcError as error:
        return error_reply(None, error, client.revision)
    if type(message) is not list:
        return _dispatch(client, message, now)
    if client.revision is None or not client.revision.batches:
        reason = "batches exist only in the revision 2025-03-26"
    elif not 0 < len(message) <= client.runtime.settings.MAX_QUEUED:
        reason = f"a batch holds from 1 to {client.runtime.settings.MAX_QUEUED} messages"
    else:
        return Pending(None, _batch(client, message))
    return error_reply(None, Malformed(reason), client.revision)


def _dispatch(client: Client, message: Any, now: float) -> Outcome:
    try:
        id = jsonrpc.check(message).get("id")
        name = message.get("method")
        params = message.get("params") or _NOTHING
        if id is None or name is None:
            return _one_way(client, message, params)
        client.runtime.rates.throttle(client.caller, now)
        if client.unavailable_error is not None:
            return error_reply(id, client.unavailable_error, client.revision)
        request = open_request(client, id, name, params)
        method = registry.find(request)
    except Exception as error:
        return error_reply(jsonrpc.request_id(message), _explain(error, None), client.revision)
    if client.runtime.settings.TELEMETRY:
        from mcp_resources.server.telemetry import observe

        return observe(request, lambda: _serve(request, method))
    return _serve(request, method)


def _serve(request: Request, method: registry.Method) -> bytes | Pending:
    try:
        result = method(request)
        if isinstance(result, _RESULTS):
            return _reply(request, result)
        return Pending(request.id, _reply_later(request, result), (result,), request.method)
    except Exception as error:
        return error_reply(request.id, _explain(error, request), request.revision)


def _one_way(client: Client, message: Message, params: Message) -> Outcome:
    """Handle a notification or a response. An unknown one is ignored."""
    work = None
    if "method" not in message:
        if (id := jsonrpc.request_id(message)) is not None:
            work = client.answered(id, message)
    elif message["method"] == "notifications/cancelled":
        id = jsonrpc.request_id(params, "requestId")
        if id is not None:
            work = client.cancel(id)
    return Pending(None, _relay(client, work), (work,)) if work else None


async def _relay(client: Client, work: Coroutine[Any, Any, None]) -> bytes | None:
    try:
        await work
    except Exception as error:
        return error_reply(None, _explain(error, None), client.revision)
    return None


def _reply(request: Request, result: Result) -> bytes:
    identity = request.runtime.identity
    if isinstance(result, bytes):
        stamp = identity.stamp if request.revision.stateless else b""
        return jsonrpc.result(request.id, result, stamp)
    if request.revision.stateless:
        meta = {SERVER_INFO_KEY: identity.brief, **result.get("_meta", {})}
        result = {"resultType": "complete", **result, "_meta": meta}
    return jsonrpc.result(request.id, orjson.dumps(result)[1:-1])


async def _reply_later(request: Request, later: Later) -> bytes:
    try:
        return _reply(request, await later)
    except Exception as error:
        return error_reply(request.id, _explain(error, request), request.revision)
    finally:
        request.done = True


async def _batch(client: Client, messages: list[Any]) -> bytes | None:
    replies: list[bytes] = []
    room = limit = 2 * client.runtime.settings.MAX_CONTENT_BYTES
    for message in messages:
        id = jsonrpc.request_id(message)
        outcome: Outcome
        if id is not None and message.get("method") == "initialize":
            outcome = error_reply(id, Malformed("initialize cannot be in a batch", id), None)
        elif id is not None and "method" in message and room < 0:
            refusal = errors.Refusal(413, f"The batch's replies are over {limit:,} bytes.")
            outcome = error_reply(id, refusal, None)
        else:
            outcome = _dispatch(client, message, time.monotonic())
        if isinstance(outcome, Pending):
            outcome = await client.perform(outcome)
        if outcome is not None:
            replies.append(outcome)
            room -= len(outcome)
    return b"[%b]" % b",".join(replies) if replies else None


def _explain(error: Exception, request: Request | None) -> RpcError:
    """The error that a client gets for an exception."""
    if isinstance(error, RpcError):
        return error
    if isinstance(error, NotFound) and request is not None:
        if not isinstance(uri := request.params.get("uri"), str):
            return RpcError(errors.INVALID_PARAMS, "Not found")
        code = errors.INVALID_PARAMS if request.revision.stateless else errors.RESOURCE_NOT_FOUND
        return RpcError(code, "Resource not found", {"uri": uri})
    if isinstance(error, InvalidParams):
        return RpcError(errors.INVALID_PARAMS, str(error))
    if isinstance(error, threads.DATABASE_ERRORS):
        return unavailable()
    if not isinstance(error, ReadError):
        error = crash(error)
    data = {"errorId": error.error_id} if isinstance(error, Crash) else None
    return RpcError(errors.INTERNAL_ERROR, str(error), data)


def open_request(client: Client, id: RequestId, method: str, params: Message) -> Request:
    """Build a request in the revision that its ``_meta`` names, or else in the handshake's."""
    meta = params.get("_meta", _NOTHING)
    if type(meta) is not dict:
        if meta is not None:
            raise _bad('"_meta" must be an object.')
        meta = _NOTHING
    version = meta.get(VERSION_KEY)
    if version is None and not client.is_stateless():
        revision = client.revision or (LATEST_HANDSHAKE if method in _BEFORE_HANDSHAKE else None)
        if revision is not None:
            return Request(client, id, method, params, meta, revision, client.capabilities)
    if type(version) is not str:
        raise _bad(f'Put the revision in params._meta["{VERSION_KEY}"], or send initialize first.')
    capabilities = meta.get(CAPABILITIES_KEY)
    if type(capabilities) is not dict:
        raise _bad(f'params._meta["{CAPABILITIES_KEY}"] must be an object.')
    client.check_envelope(method, params, version)
    revision = REVISIONS.get(version)
    if revision is None or not revision.stateless:
        raise unsupported(version)
    if LOG_LEVEL_KEY in meta and meta[LOG_LEVEL_KEY] not in LOG_LEVELS:
        raise _bad(f'params._meta["{LOG_LEVEL_KEY}"] must be one of: {", ".join(LOG_LEVELS)}.')
    return Request(client, id, method, params, meta, revision, capabilities)


def unsupported(version: str) -> RpcError:
    """The error for a revision that requests cannot name in ``_meta``."""
    advice = ": it starts with initialize" if version in REVISIONS else ""
    data = {"supported": list(REVISIONS), "requested": version}
    message = f"Unsupported protocol version{advice}"
    return RpcError(errors.UNSUPPORTED_VERSION, message, data, status=400)


def _bad(message: str) -> RpcError:
    return RpcError(errors.INVALID_PARAMS, message, status=400)
