"""The request headers of Streamable HTTP."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from django.http import HttpRequest

from mcp_resources.protocol.errors import HEADER_MISMATCH, Refusal, RpcError
from mcp_resources.protocol.jsonrpc import Message
from mcp_resources.protocol.revisions import REVISIONS

VERSION = b"mcp-protocol-version"
SESSION = b"mcp-session-id"
REVISION_BY_HEADER = {name.encode(): revision for name, revision in REVISIONS.items()}

_NAMED_BY = {"resources/read": "uri", "tools/call": "name", "prompts/get": "name"}
_SINGLE = (b"authorization", b"host", b"origin")


@lru_cache(maxsize=64)
def accepted(accept: bytes | None, content_type: bytes | None) -> tuple[bool, bool]:
    """Whether the client takes JSON, and whether it takes a stream. It must take one."""
    if content_type and content_type.partition(b";")[0].strip().lower() != b"application/json":
        raise Refusal(415, 'Send the message with "Content-Type: application/json".')
    request = HttpRequest()
    request.META["HTTP_ACCEPT"] = (accept or b"*/*").decode("latin-1").lower()
    try:
        forms = request.accepts("application/json"), request.accepts("text/event-stream")
    except (LookupError, ValueError):  # A parameter names a character set that does not exist.
        forms = False, False
    if not any(forms):
        raise Refusal(406, "Accept application/json or text/event-stream.")
    return forms


def merge_repeated(lines: Sequence[tuple[bytes, bytes]]) -> dict[bytes, bytes]:
    """Join the lines of each header, and refuse one that a proxy and we might read differently."""
    merged: dict[bytes, bytes] = {}
    for name, value in lines:
        if name not in merged:
            merged[name] = value
        elif name in _SINGLE or name.startswith(b"mcp-"):
            raise _mismatch(f"The header {name.decode('latin-1')} is there twice.")
        else:
            merged[name] += (b"; " if name == b"cookie" else b", ") + value
    return merged


def check_mirrors(
    headers: Mapping[bytes, bytes], method: str, params: Message, version: str
) -> None:
    """Refuse a stateless request whose headers do not repeat its body, as routers rely on."""
    if headers.get(VERSION) != version.encode():
        raise _mismatch("The MCP-Protocol-Version header must equal the revision in params._meta.")
    if headers.get(b"mcp-method", b"").strip() != method.encode():
        raise _mismatch("The Mcp-Method header must equal the method.")
    key = _NAMED_BY.get(method)
    if key is not None and type(name := params.get(key)) is str:
        header = headers.get(b"mcp-name")
        if header != name.encode() and (header is None or _decode(header) != name):
            raise _mismatch(f"The Mcp-Name header must equal params.{key}.")


def check_arguments(headers: Mapping[bytes, bytes], schema: Message, arguments: Message) -> None:
    """Refuse a tool call whose ``Mcp-Param`` headers do not repeat its arguments."""
    from mcp.shared.inbound import validate_mcp_param_headers

    given = {
        key.decode("latin-1"): value.strip().decode("latin-1") for key, value in headers.items()
    }
    if rejection := validate_mcp_param_headers(schema, arguments, given):
        raise _mismatch(f"{rejection.message}.")


def _decode(header: bytes) -> str | None:
    from mcp.shared.inbound import decode_header_value

    return decode_header_value(header.strip().decode("latin-1"))


def _mismatch(message: str) -> RpcError:
    return RpcError(HEADER_MISMATCH, message, status=400)
