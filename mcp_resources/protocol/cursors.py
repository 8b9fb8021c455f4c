"""Page cursors. Each holds a position in a sorted list, so any process can continue from it."""

import base64
import zlib

from mcp_resources.protocol.errors import INVALID_PARAMS, RpcError


def encode(kind: str, position: str) -> str:
    """The cursor for what follows ``position`` in the list named ``kind``."""
    checksum = zlib.crc32(f"{kind} {position}".encode())
    return base64.urlsafe_b64encode(f"{checksum:08x}{position}".encode()).decode()


def decode(kind: str, cursor: object) -> str:
    """The position that a cursor holds, or "" (the start) if there is no cursor."""
    if cursor is None or cursor == "":
        return ""
    try:
        position = base64.urlsafe_b64decode(str(cursor)).decode()[8:]
    except ValueError:
        position = ""
    if not position or encode(kind, position) != cursor:
        raise RpcError(
            INVALID_PARAMS, "The cursor did not come from this list. Start again without one."
        )
    return position
