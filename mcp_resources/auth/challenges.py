"""The HTTP headers that tell a refused caller what to do."""

from collections.abc import Mapping

from mcp_resources.auth.origins import Headers
from mcp_resources.protocol.errors import RpcError


def advice(error: RpcError, headers: Mapping[bytes, bytes]) -> Headers:
    """The headers of an error reply, for a request with these headers."""
    if error.status == 401:
        invalid = b' error="invalid_token"' if b"authorization" in headers else b""
        return ((b"www-authenticate", b"Bearer" + invalid),)
    if error.status == 405:
        return ((b"allow", b"GET, POST, OPTIONS"),)
    if error.status == 408:
        return ((b"connection", b"close"),)
    if error.status == 429:
        return ((b"retry-after", b"%d" % error.data["retryAfter"]),)
    if error.status == 503:
        return ((b"retry-after", b"1"),)
    return ()
