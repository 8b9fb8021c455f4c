"""JSON-RPC errors, and the HTTP status of each."""

from typing import Any

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002  # Only in the handshake revisions.
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022


class RpcError(Exception):
    """An error reply. ``status`` is what it is sent with over HTTP."""

    def __init__(self, code: int, message: str, data: Any = None, *, status: int = 200) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data
        self.status = status


class Refusal(RpcError):
    """An error of our own. Its code is 1000 plus its HTTP status, outside the reserved range."""

    def __init__(self, status: int, message: str, data: Any = None) -> None:
        super().__init__(1000 + status, message, data, status=status)
