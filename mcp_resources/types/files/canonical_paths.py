"""Serve each file only at the path under which it is listed.

An entry hides a file by its URI. A link, or another letter case on a back end that ignores case,
would be a second URI for the same file, so neither is served.
"""

import string
import threading
import time
import unicodedata

from mcp_resources.core.caches import Lru
from mcp_resources.core.exceptions import NotFound
from mcp_resources.handlers.context import Context
from mcp_resources.types.files.backends import BackEnd, Denied, Kind, check_time, join

# A small folder is listed afresh. A large one's listing is kept for a multiple of the time that
# it took, so that it costs reads little.
_LARGE = 1000
_CACHE_FACTOR = 20
_CACHE_SECONDS = 30
_CACHE_NAMES = 200_000

_SWAP = str.maketrans(string.ascii_letters, string.ascii_letters.swapcase())

_lock = threading.Lock()
_listings: Lru[tuple[float, dict[str, Kind]]] = Lru(_CACHE_NAMES)


def confirm_file(ctx: Context, back_end: BackEnd, path: str) -> None:
    """Raise ``NotFound`` unless a file that ``stat`` found is listed under this very path."""
    if not back_end.sees_links or (not back_end.exact and _may_be_alias(ctx, back_end, path)):
        confirm(ctx, back_end, path, Kind.FILE)


def confirm(ctx: Context, back_end: BackEnd, path: str, kind: Kind) -> None:
    """Raise ``NotFound`` unless listings lead to this path, through folders alone."""
    folder = ""
    for name in path.split("/") if path else ():
        wanted = kind if join(folder, name) == path else Kind.FOLDER
        known = _cached(back_end, folder).get(name)
        if known is not wanted and _list(ctx, back_end, folder).get(name) is not wanted:
            raise NotFound
        folder = join(folder, name)


def names(ctx: Context, back_end: BackEnd, folder: str) -> dict[str, Kind]:
    """A folder's names and their kinds, from the cache if it is a large one."""
    return _cached(back_end, folder) or _list(ctx, back_end, folder)


def _may_be_alias(ctx: Context, back_end: BackEnd, path: str) -> bool:
    """Whether other spellings of this path may reach a file. This is cheaper than a listing."""
    folder, _, name = path.rpartition("/")
    if path.endswith((".", " ")) or (name.translate(_SWAP) == name and not path.isdigit()):
        return True
    others = {
        join(folder, name.translate(_SWAP)),
        join(folder.translate(_SWAP), name),
        unicodedata.normalize("NFC", path),
        unicodedata.normalize("NFD", path),
    }
    for other in others - {path}:
        try:
            back_end.stat(ctx, other)
        except (NotFound, Denied):
            continue
        return True
    return False


def _cached(back_end: BackEnd, folder: str) -> dict[str, Kind]:
    with _lock:
        expires, kinds = _listings.get((back_end, folder)) or (0, {})
    return kinds if time.monotonic() < expires else {}


def _list(ctx: Context, back_end: BackEnd, folder: str) -> dict[str, Kind]:
    started = time.monotonic()
    kinds: dict[str, Kind] = {}
    for item in back_end.list(ctx, folder):
        check_time(ctx)
        if kinds.get(item.name) is not Kind.OTHER:
            kinds[item.name] = item.kind
    if len(kinds) >= _LARGE:
        now = time.monotonic()
        expires = now + min((now - started) * _CACHE_FACTOR, _CACHE_SECONDS)
        with _lock:
            _listings.put((back_end, folder), (expires, kinds), len(kinds))
    return kinds
