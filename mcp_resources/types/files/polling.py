"""Tell subscribers when a file changes: one poll per file, shared by all its subscribers."""

import logging
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from mcp_resources.core import conf
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.context import ReadContext
from mcp_resources.types.files.backends import join
from mcp_resources.types.files.folders import Folder, background

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Watched:
    folder: Folder
    path: str
    seen: tuple[int, str] | None
    subscribers: set[ReadContext] = field(default_factory=set)


_lock = threading.Lock()
# Each server has a thread of its own, so one that hangs delays no other's polls.
_servers: dict[Hashable, dict[Hashable, _Watched]] = {}
_subscriptions: dict[ReadContext, _Watched] = {}


def watch(ctx: ReadContext, server: Hashable, folder: Folder, path: str) -> None:
    """Call ``ctx.updated()`` at each change, until ``unwatch``. The file has to exist."""
    new = _Watched(folder, path, folder.stat(ctx, path)[1:])
    with _lock:
        if server not in _servers:
            _servers[server] = {}
            threading.Thread(target=_poll, args=[server], name="mcp-poll", daemon=True).start()
        watched = _servers[server].setdefault((folder.back_end, join(folder.prefix, path)), new)
        watched.subscribers.add(ctx)
        _subscriptions[ctx] = watched


def unwatch(ctx: ReadContext) -> None:
    """End a subscription."""
    with _lock:
        if (watched := _subscriptions.pop(ctx, None)) is not None:
            watched.subscribers.discard(ctx)


def _poll(server: Hashable) -> None:
    took = 0.0
    while True:
        # However many files there are, polling takes at most half of the time.
        time.sleep(max(conf.current().FILE_POLL_SECONDS, min(took, 60)))
        with _lock:
            files = {key: each for key, each in _servers[server].items() if each.subscribers}
            if not files:
                del _servers[server]
                return
            _servers[server] = dict(files)
        started = time.monotonic()
        for watched in files.values():
            try:
                _check_for_change(watched)
            except ReadError as error:
                # An unreachable file has not changed. The next poll uses the last known stamp.
                logger.debug("%s cannot be polled: %s", watched.path, error)
            except Exception:
                logger.exception("%s cannot be polled.", watched.path)
        took = time.monotonic() - started


def _check_for_change(watched: _Watched) -> None:
    with _lock:
        subscribers = list(watched.subscribers)
    for ctx in subscribers:
        if ctx.cancelled:  # Its on_subscribe ended too late, so no on_unsubscribe will come.
            unwatch(ctx)
    if not subscribers:
        return
    try:
        seen = watched.folder.stat(background(conf.current().READ_TIMEOUT), watched.path)[1:]
    except NotFound:
        seen = None
    if seen != watched.seen:
        with _lock:
            watched.seen, subscribers = seen, list(watched.subscribers)
        for ctx in subscribers:
            ctx.updated()
