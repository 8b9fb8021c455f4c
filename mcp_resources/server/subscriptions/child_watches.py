"""Tell listeners when a template's children change, without anyone having to list them."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from contextvars import Context

from mcp_resources.catalogue import keyed_children
from mcp_resources.catalogue.children import MAX_DUTY_CYCLE, Children, Gap, Listing, log_failure
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import Key, Reader
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.core import conf
from mcp_resources.server.subscriptions.watches import Owner

LIST_CHANGED = "notifications/resources/list_changed"

# Polls take at most these shares of the process's CPU time, and of a back end's time.
POLL_CPU_SHARE, POLL_TIME_SHARE = 0.05, 0.25
# A look uses a listing that a request has only just made.
RECENT_SECONDS = 0.1
# Looks that a change prompted keep to MAX_DUTY_CYCLE over this period, so a lone one never waits.
BURST_SECONDS = 20
LONGEST_RETRY_SECONDS = 60
# How long a new listener waits for the first look, which later ones are compared with.
FIRST_LOOK_SECONDS = 0.5
MAX_NAMED_URIS = 10_000


class _ChildWatch:
    """Looks at one template's children, once for each group of listeners with the same list."""

    def __init__(self, entry: LiveEntry, children: Children) -> None:
        self.entry = entry
        self.listeners: set[Owner] = set()
        self.settled = asyncio.Event()
        """Set while every listener has had its first look."""
        self._children = children
        self._newcomers: set[Owner] = set()
        self._seen: dict[Owner, Hashable] = {}
        self._latest: dict[Key, Hashable] = {}
        self._unexplained: set[Owner] = set()
        self._touched: set[str] | None = set()
        self._missed: set[Key] = set()
        self._woken = asyncio.Event()
        self._due = time.monotonic() + conf.current().FILE_POLL_SECONDS
        self._earliest = self._retry = 0.0
        self.task = asyncio.create_task(self._run(), context=Context())

    def add(self, listener: Owner) -> None:
        if listener not in self.listeners:
            self.listeners.add(listener)
            self._newcomers.add(listener)
            self.settled.clear()
            self._woken.set()

    def remove(self, listener: Owner) -> None:
        self.listeners.discard(listener)
        self._newcomers.discard(listener)
        self._seen.pop(listener, None)

    def prompt(self, uris: Collection[str] | None, missed: Key | None = None) -> None:
        """Look soon, since these URIs changed, or with None any."""
        if uris is None or self._touched is None or len(self._touched) > MAX_NAMED_URIS:
            self._touched = None
        else:
            self._touched.update(uris)
        if missed is not None:
            self._missed.add(missed)
        self._due = min(self._due, 0 if missed else self._earliest)
        self._woken.set()

    async def _run(self) -> None:
        while True:
            self._woken.clear()
            newcomers, self._newcomers = self._newcomers, set()
            await self._look(newcomers, None, set(), math.inf)
            if not self._newcomers:
                self.settled.set()
            if time.monotonic() >= self._due:
                await self._look_for_all()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._due - time.monotonic()):
                    await self._woken.wait()

    async def _look_for_all(self) -> None:
        started, cpu, poll = time.monotonic(), time.process_time(), conf.current().FILE_POLL_SECONDS
        touched, missed, self._touched, self._missed = self._touched, self._missed, set(), set()
        self._due, self._latest = math.inf, {}
        failed = await self._look(self.listeners, touched or None, missed, RECENT_SECONDS)
        self._unexplained &= self.listeners
        now = time.monotonic()
        self._retry = min(2 * self._retry or poll, LONGEST_RETRY_SECONDS) if failed else 0
        cost = now - started
        self._earliest = max(self._earliest, now - BURST_SECONDS) + cost / MAX_DUTY_CYCLE
        if self._due < math.inf:
            self._due = 0 if self._missed else self._earliest
        else:
            cpu = min(time.process_time() - cpu, cost)
            period = max(poll, cost / POLL_TIME_SHARE, cpu / POLL_CPU_SHARE)
            self._due = now + self._retry if failed else started + period

    async def _look(
        self,
        listeners: Iterable[Owner],
        touched: Collection[str] | None,
        missed: set[Key],
        max_age: float,
    ) -> bool:
        """Notify those whose list differs from the last look. Returns whether a look failed."""
        audiences: defaultdict[Key, list[Owner]] = defaultdict(list)
        for listener in list(listeners):
            audiences[await self._children.key(self.entry, listener.call())].append(listener)
        failed, known = False, self._latest
        for key, audience in audiences.items():
            listing, call = None, audience[0].call()
            if key not in known and keyed_children.is_keyed(self.entry):
                try:
                    reader = self._children.reader
                    known[key] = await keyed_children.fingerprint(reader, self.entry, call)
                except Exception as error:
                    if not self._retry:
                        log_failure(self.entry, error)
                    failed = True
                    continue
            elif key not in known:
                listing = await self._children.current(self.entry, call, max_age)
                known[key] = listing.digest
                failed |= listing.gap is Gap.FAILED
            for listener in self.listeners.intersection(audience):
                if self._differs(listener, known[key], listing, touched) or key in missed:
                    listener.notify(LIST_CHANGED, {})
        return failed

    def _differs(
        self, listener: Owner, new: Hashable, listing: Listing | None, uris: Collection[str] | None
    ) -> bool:
        """Whether a listener's list has changed, leaving aside what other entries hide."""
        old, self._seen[listener] = self._seen.get(listener, new), new
        # A look can find a change before the log names its URI, so that gets one more look.
        doubted = listener in self._unexplained and bool(uris) and listing is None
        self._unexplained.discard(listener)
        if (old == new and not doubted) or (view := listener.view()) is None:
            return False
        if listing is not None:
            uris = listing.changed if listing.previous_digest == old else None
        if uris is None or any(view.owns(self.entry, uri) for uri in uris):
            return True
        if old != new:
            self._unexplained.add(listener)
        return False


class ChildWatches:
    """Watches each listing template for as long as a listener sees it."""

    def __init__(self, reader: Reader) -> None:
        self.children = Children(reader, self._listing_changed)
        self._watches: dict[int, _ChildWatch] = {}
        self._followed: dict[Owner, set[int]] = {}

    def follow(self, listener: Owner, *, recheck: bool = False) -> None:
        """Watch the templates that a listener sees now. ``recheck`` prompts a look at each."""
        view = listener.view()
        entries = {entry.id: entry for entry in view.listers()} if view else {}
        self._leave(listener, self._followed.get(listener, set()) - entries.keys())
        self._followed[listener] = set(entries)
        for entry in entries.values():
            if entry.id not in self._watches:
                self._watches[entry.id] = _ChildWatch(entry, self.children)
            self._watches[entry.id].add(listener)
            if recheck:
                self._watches[entry.id].prompt(None)

    def unfollow(self, listener: Owner) -> None:
        """Stop watching for a listener."""
        self._leave(listener, self._followed.pop(listener, ()))

    def templates_changed(self, current: dict[int, LiveEntry]) -> None:
        """Follow a change to the listing templates, or to who sees them."""
        for pk, watch in list(self._watches.items()):
            if pk not in current or current[pk].version_id != watch.entry.version_id:
                self._watches.pop(pk).task.cancel()
        for listener in self._followed:
            self.follow(listener)

    def uris_changed(self, snapshot: Snapshot, uris: Iterable[str]) -> None:
        """Follow a change to the content of these URIs, which may have come or gone."""
        by_template: defaultdict[int, list[str]] = defaultdict(list)
        for uri in uris:
            if (match := snapshot.addresses.match(uri)) is not None:
                by_template[match.entry.id].append(uri)
        for pk, under in by_template.items():
            self.children.outdate(snapshot.entries[pk])
            if pk in self._watches:
                self._watches[pk].prompt(under)

    def types_changed(self, types: set[str] | None) -> None:
        """Follow a change to the back ends of these types, or of all."""
        self.children.forget_types(types)
        for watch in self._watches.values():
            if types is None or (watch.entry.handler and watch.entry.handler.type in types):
                watch.prompt(None)

    async def settle(self, listeners: Iterable[Owner]) -> None:
        """Wait a little for these listeners' first looks, so that no later change is missed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(FIRST_LOOK_SECONDS):
                for pk in {pk for each in listeners for pk in self._followed.get(each, ())}:
                    if pk in self._watches:
                        await self._watches[pk].settled.wait()

    def close(self) -> None:
        """Stop watching and listing."""
        for listener in list(self._followed):
            self.unfollow(listener)
        self.children.close()

    def _listing_changed(self, entry: LiveEntry, missed: Key | None) -> None:
        if (watch := self._watches.get(entry.id)) is not None:
            watch.prompt((), missed)

    def _leave(self, listener: Owner, ids: Iterable[int]) -> None:
        for pk in ids:
            if (watch := self._watches.get(pk)) is not None:
                watch.remove(listener)
                if not watch.listeners:
                    self._watches.pop(pk).task.cancel()
