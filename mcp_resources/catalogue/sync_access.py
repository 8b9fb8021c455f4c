"""The catalogue for a Django view, which may run in a process that has no event loop."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mcp_resources.catalogue import preview, reading
from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.catalogue.visibility import ResolvedResource, View, resolver
from mcp_resources.core.access import Principal
from mcp_resources.db.changes import log
from mcp_resources.handlers.context import Call, ReadContext

_lock = threading.Lock()
_snapshot = Snapshot()
_position: log.Position | None = None


@contextmanager
def view(principal: Principal) -> Iterator[View]:
    """What a principal sees now. Other threads wait for it, so do nothing slow inside."""
    snapshot = _current()
    with snapshot.lock:
        yield View(snapshot, principal)


def read(
    resource: ResolvedResource, principal: Principal, headers: Mapping[bytes, bytes]
) -> EncodedContents:
    """Read a resource, with no cache. Raises ``ReadError`` or ``InputRequired``."""
    ctx = ReadContext(
        Call(principal, headers), reading.load_binding(resource)[0], resource.uri, resource.params
    )
    ctx.resolver = resolver(_current)
    return preview.read(ctx)


def _current() -> Snapshot:
    global _snapshot, _position
    with _lock:
        # Repeat until the log stops growing: an entry that changed meanwhile may be half loaded.
        while (head := log.head()) != _position:
            touched = None if _position is None else log.between(_position, head)
            _snapshot, _position = _snapshot.apply(_snapshot.prepare(touched)), head
        if update := _snapshot.expired():
            _snapshot.apply(update)
        return _snapshot
