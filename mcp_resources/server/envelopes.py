"""Which revision a request is in, and whether it carries what that revision demands."""

from mcp_resources.protocol import errors
from mcp_resources.protocol.errors import RpcError
from mcp_resources.protocol.jsonrpc import Message, RequestId
from mcp_resources.protocol.revisions import (
    CAPABILITIES_KEY,
    LATEST_HANDSHAKE,
    LOG_LEVEL_KEY,
    LOG_LEVELS,
    REVISIONS,
    VERSION_KEY,
)
from mcp_resources.server.clients.base import Client, Request

_NO_META: Message = {}
_BEFORE_HANDSHAKE = ("initialize", "ping")


def open_request(client: Client, id: RequestId, method: str, params: Message) -> Request:
    """Build a request in the revision that its ``_meta`` names, or else in the handshake's."""
    meta = params.get("_meta", _NO_META)
    if type(meta) is not dict:
        if meta is not None:
            raise _bad('"_meta" must be an object.')
        meta = _NO_META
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
