"""One subscription to one URI, and its handler's hooks."""

import asyncio
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, Protocol

from mcp_resources.catalogue.reading import Reader
from mcp_resources.catalogue.visibility import ResolvedResource, View
from mcp_resources.core import threads
from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.context import Call, ReadContext
from mcp_resources.protocol import uris
from mcp_resources.server.background import BackgroundTasks

UPDATED = "notifications/resources/updated"
_HOOKS = ("exists", "fingerprint", "on_subscribe", "on_unsubscribe")


class Owner(Protocol):
    """What a watch needs of its listener."""

    def view(self) -> View | None:
        """What the client sees now, or None if it may not see its collection."""

    def call(self) -> Call:
        """The caller that handlers' hooks are run for."""

    def notify(self, method: str, params: Mapping[str, Any]) -> None:
        """Queue a notification."""


class Watch:
    """Notifies a listener of each change to a URI that is visible before or after the change."""

    __slots__ = (
        "_closed",
        "_ctx",
        "_fingerprint",
        "_known",
        "_lock",
        "_queued",
        "_reader",
        "_tasks",
        "_version",
        "key",
        "listener",
        "uri",
    )

    def __init__(self, listener: Owner, uri: str, reader: Reader, tasks: BackgroundTasks) -> None:
        self.listener = listener
        self.uri = uri
        self.key = uris.normalise(uri)
        self._reader, self._tasks = reader, tasks
        resource = self._resolve()
        self._version = resource and resource.version_id
        self._known = resource is not None and not _has_hooks(resource)
        """Whether the client could see the resource when it was last looked at."""
        self._closed = self._queued = False
        # Hooks are awaited, so a watch whose handler has any runs them under a lock.
        self._lock: asyncio.Lock | None = None
        self._ctx: ReadContext | None = None
        self._fingerprint: object = None

    async def confirm(self) -> None:
        """Raise ``ReadError`` if the URI is not there for the client, or its handler refuses."""
        resource = self._resolve()
        if resource is None:
            raise NotFound
        if _has_hooks(resource):
            self._lock = self._lock or asyncio.Lock()
            # Shielded, so that an on_subscribe that has begun still gets its on_unsubscribe.
            error = await asyncio.shield(self._tasks.spawn(self._run_hooks(False, False)))
            if error is not None:
                raise error

    def recheck(self, touched: bool = False, types: Collection[str] = ()) -> None:
        """Resolve the URI again after a change. ``touched`` means that its content changed."""
        resource = self._resolve()
        version = resource and resource.version_id
        type_changed = resource is not None and resource.handler.type in types
        # A change to a derived type means only that some caller's access may have changed.
        changed = (
            touched
            or (type_changed and not (resource and resource.handler.derived))
            or version != self._version
        )
        self._version = version
        if self._lock is None and not (resource and _has_hooks(resource)):
            self._notify(changed, resource is not None)
        elif type_changed or (not (self._queued and changed) and (changed or self._is_stale())):
            self._queued = changed
            self._lock = self._lock or asyncio.Lock()
            self._tasks.spawn(self._run_hooks(changed, type_changed))

    def close(self) -> None:
        """End the subscription."""
        self._closed = True
        if self._lock is not None:
            self._tasks.spawn(self._run_hooks(False, False))

    def _resolve(self) -> ResolvedResource | None:
        view = self.listener.view()
        return view.find(self.key) if view else None

    def _is_stale(self) -> bool:
        return self._ctx is not None and self._ctx.principal != self.listener.call().principal

    def _notify(self, changed: bool, known: bool) -> None:
        if changed and (known or self._known) and not self._closed:
            self.listener.notify(UPDATED, {"uri": self.uri})
        self._known = known

    async def _run_hooks(self, changed: bool, rebind: bool) -> Exception | None:
        """Subscribe or unsubscribe as the catalogue now requires. Returns any refusal."""
        assert self._lock is not None
        async with self._lock:
            self._queued = False
            resource = None if self._closed else self._resolve()
            if self._ctx is not None and (
                rebind
                or resource is None
                or self._ctx.binding.version_id != resource.version_id
                or self._is_stale()
            ):
                await self._unsubscribe(self._ctx)
            try:
                if resource is None:
                    raise NotFound
                fingerprint = await self._subscribe(resource)
            except (ReadError, *threads.DATABASE_ERRORS) as error:
                self._notify(changed or self._known, False)
                return error
            same = self._known and fingerprint is not None and fingerprint == self._fingerprint
            self._fingerprint = fingerprint
            self._notify(changed and not same, True)
            return None

    async def _subscribe(self, resource: ResolvedResource) -> object:
        """Subscribe if that is still to do, and return the content's fingerprint if it has one."""
        ctx = await self._reader.context(resource, self.listener.call())
        if resource.handler.implements("exists") and not await self._reader.hook(
            ctx, "exists", bool
        ):
            raise NotFound
        if self._ctx is None:
            ctx.on_update = lambda: self._tasks.call_on_loop(self._updated)
            if resource.handler.implements("on_subscribe"):
                await self._reader.hook(ctx, "on_subscribe", bool)
            self._ctx = ctx
        if not resource.handler.implements("fingerprint"):
            return None
        fingerprint = await self._reader.hook(ctx, "fingerprint", lambda value: value)
        scope = ("entry", resource.entry.id) if resource.handler.finite else resource.version_id
        return None if fingerprint is None else (scope, fingerprint)

    async def _unsubscribe(self, ctx: ReadContext) -> None:
        self._ctx = ctx.on_update = None
        ctx.deadline, ctx.cancelled = time.monotonic() + ctx.timeout, False
        if ctx.binding.handler.implements("on_unsubscribe"):
            # A crash is logged already, and nobody is left to tell of any other error.
            with suppress(ReadError):
                await self._reader.hook(ctx, "on_unsubscribe", bool)

    def _updated(self) -> None:
        self._reader.forget_uris({self.key})
        self.recheck(touched=True)


def _has_hooks(resource: ResolvedResource) -> bool:
    return any(map(resource.handler.implements, _HOOKS))
