"""Page cursors. They hold a place in a sorted list, so any process can go on from one."""

import base64
import zlib

from mcp_resources.protocol.errors import INVALID_PARAMS, RpcError


def encode(kind: str, place: str) -> str:
    """The cursor for what follows ``place`` in the list named ``kind``."""
    checksum = zlib.crc32(f"{kind} {place}".encode())
    return base64.urlsafe_b64encode(f"{checksum:08x}{place}".encode()).decode()


def decode(kind: str, cursor: object) -> str:
    """The place that a cursor holds. With no cursor, it is before everything."""
    if cursor is None or cursor == "":
        return ""
    try:
        place = base64.urlsafe_b64decode(str(cursor)).decode()[8:]
    except ValueError:
        place = ""
    if not place or encode(kind, place) != cursor:
        raise RpcError(
            INVALID_PARAMS, "The cursor did not come from this list. Start again without one."
        )
    return place
