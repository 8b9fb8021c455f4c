"""JSON-RPC messages: parsed from bytes, and encoded to bytes."""

from collections.abc import Mapping
from typing import Any

import orjson

from mcp_resources.protocol.errors import INVALID_REQUEST, PARSE_ERROR, Refusal, RpcError
from mcp_resources.protocol.revisions import LATEST_HANDSHAKE, Revision

RequestId = int | str
Message = dict[str, Any]


def parse(data: bytes, max_depth: int) -> Any:
    """Decode one inbound message or batch."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" not in error.msg:
            raise RpcError(PARSE_ERROR, f"The message is not JSON: {error}.", status=400) from None
    else:
        # Counting brackets is far cheaper than walking, and clears nearly every message.
        if data.count(b"{") + data.count(b"[") <= max_depth or _within(value, max_depth):
            return value
        raise Malformed(f"it is nested more than {max_depth} levels deep", request_id(value))
    raise Malformed(f"it is nested more than {max_depth} levels deep")


def _within(value: Any, depth: int) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(depth):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
    return not level


class Malformed(RpcError):
    """A message that is JSON but not JSON-RPC."""

    def __init__(self, reason: str, id: RequestId | None = None) -> None:
        super().__init__(INVALID_REQUEST, f"The message is refused: {reason}.", status=400)
        self.id = id


def too_large(limit: int) -> Refusal:
    """The error for a message over the limit."""
    return Refusal(413, f"The message is larger than the limit of {limit:,} bytes.")


def check(message: Any) -> Message:
    """Return a request, notification or response, or raise ``Malformed``."""
    if type(message) is not dict:
        raise Malformed("it must be a JSON object")
    if message.get("jsonrpc") != "2.0":
        reason = '"jsonrpc" must be "2.0"'
    elif "method" not in message and ("result" in message) != ("error" in message):
        return message
    elif type(message.get("method")) is not str:
        reason = '"method" must be a string'
    elif type(message.get("id", 0)) not in (int, str):
        reason = '"id" must be a string, or an integer that fits in 64 bits'
    elif type(message.get("params", message)) is not dict and message["params"] is not None:
        reason = '"params" must be an object'
    else:
        return message
    raise Malformed(reason, request_id(message))


def request_id(message: Any, key: str = "id") -> RequestId | None:
    """The request id under a key, if a valid one can be read."""
    found = message.get(key) if type(message) is dict else None
    return found if type(found) in (int, str) else None


def result(id: RequestId, members: bytes, stamp: bytes = b"") -> bytes:
    """A reply around a result's members, which are encoded already."""
    head = b'{"jsonrpc":"2.0","id":'
    return b"".join((head, orjson.dumps(id), b',"result":{', stamp, members, b"}}"))


def error(id: RequestId | None, failure: RpcError, revision: Revision | None = None) -> bytes:
    """An error reply."""
    body: Message = {"code": failure.code, "message": failure.message}
    if failure.data is not None:
        body["data"] = failure.data
    reply = {"jsonrpc": "2.0", "id": getattr(failure, "id", id), "error": body}
    # An id that could not be read is null in JSON-RPC, and absent in MCP since 2025-11-25.
    if reply["id"] is None and (revision is None or revision.name >= LATEST_HANDSHAKE.name):
        del reply["id"]
    return orjson.dumps(reply)


def notification(method: str, params: Mapping[str, Any] | None = None) -> bytes:
    """A notification."""
    return orjson.dumps(
        {"jsonrpc": "2.0", "method": method, **({"params": params} if params else {})}
    )


def request(id: RequestId, method: str, params: Mapping[str, Any]) -> bytes:
    """A request from the server to a handshake client."""
    return orjson.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
