"""Who listens for what in this process, and which of them a change concerns."""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Protocol

from mcp_resources.auth.credential_cache import AuthState
from mcp_resources.catalogue.reading import Reader
from mcp_resources.catalogue.snapshot import Snapshot, Update
from mcp_resources.catalogue.visibility import View
from mcp_resources.core import conf
from mcp_resources.core.access import Access
from mcp_resources.core.exceptions import InvalidParams, NotFound
from mcp_resources.handlers.context import Call
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import RpcError
from mcp_resources.server.background import BackgroundTasks
from mcp_resources.server.clients.outbox import Outbox
from mcp_resources.server.subscriptions import prompt_watches
from mcp_resources.server.subscriptions.child_watches import LIST_CHANGED, ChildWatches
from mcp_resources.server.subscriptions.watches import Watch

Audience = tuple[Access, frozenset[str]]
Audiences = set[Audience]


class Subscriber(Protocol):
    """What a listener needs of its client."""

    auth: AuthState
    headers: Mapping[bytes, bytes]
    listeners: frozenset["Listener"]

    @property
    def outbox(self) -> Outbox:
        """The queue that notifications are put on."""

    def view(self) -> View:
        """What the client sees now. Raises ``RpcError`` if it may not see its collection."""


class Listener:
    """One ``subscriptions/listen`` request, or all the subscriptions of a handshake client."""

    def __init__(
        self,
        client: Subscriber,
        subscriptions: "Subscriptions",
        lists: bool,
        prompts: bool,
        meta: Mapping[str, Any],
    ) -> None:
        self.client = client
        self.subscriptions = subscriptions
        self.lists = lists
        self.watches: dict[str, Watch] = {}
        self.ended = asyncio.Event()
        self.seen = self.view()
        """The view that the client was last told of."""
        self.prompts = prompt_watches.PromptWatch(self.view, self.notify) if prompts else None
        self._meta = meta
        # Notifications for a listen request are held back until it is acknowledged.
        self._held: dict[bytes, None] | None = {} if meta else None
        client.listeners |= {self}
        self.subscriptions.listeners.add(self)
        if subscriptions.closing:
            self.ended.set()
        elif lists:
            subscriptions.child_watches.follow(self)

    def view(self) -> View | None:
        """What the client sees now, or None if it may not see its collection."""
        try:
            return self.client.view()
        except RpcError:
            return None

    def call(self) -> Call:
        """The caller that handlers' hooks are run for."""
        return Call(self.client.auth.principal, self.client.headers)

    def check_room(self, more: int) -> None:
        """Refuse subscriptions past the connection's limit. An empty listen counts as one."""
        limit = conf.current().MAX_SUBSCRIPTIONS
        others = (each for each in self.client.listeners if each is not self)
        held = len(self.watches) + sum(len(each.watches) or bool(each._meta) for each in others)
        if held + max(more, 1) > limit:
            raise too_many(limit)

    def watch(self, uri: str) -> Watch:
        """Start following a URI, before its handler has agreed."""
        watch = self.watches[uri] = Watch(
            self, uri, self.subscriptions.reader, self.subscriptions.tasks
        )
        self.subscriptions.by_uri.setdefault(watch.key, set()).add(watch)
        return watch

    async def subscribe(self, uri: str) -> None:
        """Follow a URI, or raise ``ReadError`` if it is not there or its handler refuses."""
        if uri in self.watches:
            return
        if self.ended.is_set():
            raise NotFound
        self.check_room(1)
        try:
            await self.watch(uri).confirm()
        except BaseException:
            self.unsubscribe(uri)
            raise

    def unsubscribe(self, uri: str) -> None:
        """Stop following a URI."""
        if (watch := self.watches.pop(uri, None)) is not None:
            by_uri = self.subscriptions.by_uri
            by_uri[watch.key].discard(watch)
            if not by_uri[watch.key]:
                del by_uri[watch.key]
            watch.close()

    def acknowledge(self, params: Mapping[str, Any]) -> None:
        """Send the acknowledgement, and then what has waited for it."""
        held, self._held = self._held or {}, None
        self.notify("notifications/subscriptions/acknowledged", params)
        for message in held:
            self.client.outbox.put(message)

    def notify(self, method: str, params: Mapping[str, Any] | None = None) -> None:
        """Queue a notification."""
        message = jsonrpc.notification(method, {**self._meta, **(params or {})})
        if self._held is None:
            self.client.outbox.put(message)
        else:
            self._held[message] = None

    def view_changed(self) -> None:
        """Tell the client what a change to its groups or scopes means for it."""
        self.subscriptions.notify_list_changes([self], set(), set())
        if self.prompts:
            prompt_watches.recheck([self.prompts], self.subscriptions.tasks)
        if self.lists:
            self.subscriptions.child_watches.follow(self, recheck=True)
        for watch in self.watches.values():
            watch.recheck()

    def close(self) -> None:
        """End every subscription."""
        self.ended.set()
        self.client.listeners -= {self}
        self.subscriptions.listeners.discard(self)
        self.subscriptions.child_watches.unfollow(self)
        for uri in list(self.watches):
            self.unsubscribe(uri)


def too_many(limit: int) -> InvalidParams:
    """The error for one subscription too many."""
    return InvalidParams(f"A connection can hold at most {limit:,} subscriptions.")


class Subscriptions:
    """The listeners of one process. It follows the log once, and fans out in memory."""

    def __init__(
        self,
        reader: Reader,
        tasks: BackgroundTasks,
        child_watches: ChildWatches,
        snapshot: Callable[[], Snapshot],
    ) -> None:
        self.reader = reader
        self.tasks = tasks
        self.child_watches = child_watches
        self._snapshot = snapshot
        self.closing = False
        """Whether the process is shutting down, so that a new stream ends at once."""
        self.listeners: set[Listener] = set()
        self.by_uri: dict[str, set[Watch]] = {}

    def catalogue_changed(self, update: Update, touched: set[str] | None, types: set[str]) -> None:
        """Notify for one step of the log. ``touched`` is None if any content may have changed."""
        changed = [entry for pair in update.entries for entry in pair if entry is not None]
        regrouped = update.collections is not None
        if changed or regrouped:
            self.notify_list_changes(self.listeners, *_audiences(update))
        if regrouped or any(entry.prompt for entry in changed):
            watches = [each.prompts for each in self.listeners if each.prompts]
            prompt_watches.recheck(watches, self.tasks)
        if regrouped or any(entry.template for entry in changed):
            self.child_watches.templates_changed(self._snapshot().listers)
        # A changed template can affect any URI. Rechecking an unaffected watch sends nothing.
        if touched is None or types or regrouped or any(entry.template for entry in changed):
            keys = set(self.by_uri)
        else:
            keys = self.by_uri.keys() & (touched | {entry.key for entry in changed})
        for key in keys:
            for watch in list(self.by_uri.get(key, ())):
                watch.recheck(touched is None or key in touched, types)

    def notify_list_changes(
        self,
        listeners: Iterable[Listener],
        changed: Audiences,
        moved: set[tuple[Audience, Audience]],
    ) -> None:
        """Send ``list_changed`` to each listener who could or can see something that changed.

        ``moved`` has the old and new audience of entries in which only the access rule differs.
        """
        affected: dict[Hashable, bool] = {}
        for listener in list(listeners):
            old, new = listener.seen, listener.view()
            listener.seen = new
            key = (old and old.audience, new and new.audience)
            if key not in affected:
                affected[key] = (
                    any(_can_see(old, each) or _can_see(new, each) for each in changed)
                    or any(_can_see(old, before) != _can_see(new, after) for before, after in moved)
                    or (
                        key[0] != key[1]
                        and any(
                            _can_see(old, each) != _can_see(new, each)
                            for each in self._snapshot().audiences
                        )
                    )
                )
            if listener.lists and affected[key]:
                listener.notify(LIST_CHANGED)

    def end_all(self) -> None:
        """End every stream gracefully."""
        self.closing = True
        for listener in self.listeners:
            listener.ended.set()


def _audiences(update: Update) -> tuple[Audiences, set[tuple[Audience, Audience]]]:
    changed, moved = set(), set()
    for old, new in update.entries:
        if old and new and new.handler and old._replace(access=new.access) == new:
            moved.add(((old.access, old.tags), (new.access, new.tags)))
        else:
            changed |= {(each.access, each.tags) for each in (old, new) if each and each.handler}
    return changed, moved


def _can_see(view: View | None, audience: Audience) -> bool:
    return view is not None and view.includes(*audience)
