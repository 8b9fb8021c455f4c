"""The catalogue as one process holds it, and the step from one generation to the next."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mcp_resources.catalogue.access_index import AccessIndex
from mcp_resources.catalogue.loading import (
    LiveCollection,
    LiveEntry,
    load_collections,
    load_entries,
)
from mcp_resources.catalogue.resolution import AddressIndex
from mcp_resources.core.access import Access
from mcp_resources.db.changes import Kind, Touched

# Past this, a new snapshot is built on a thread, so that the event loop only swaps it in.
PATCH_LIMIT = 900

Difference = tuple[LiveEntry | None, LiveEntry | None]


class Update(NamedTuple):
    """What has changed: each entry as it was and as it is."""

    entries: list[Difference]
    collections: Mapping[str, LiveCollection] | None
    rebuilt: "Snapshot | None"


class Snapshot:
    """Every published and retired entry, indexed for resolution and listing."""

    def __init__(
        self,
        entries: Iterable[LiveEntry] = (),
        collections: Mapping[str, LiveCollection] | None = None,
    ) -> None:
        self.lock = threading.Lock()
        """Held during a patch. Any thread but the one that patches must hold it to read."""
        self.collections = collections or {}
        self.entries: dict[int, LiveEntry] = {}
        self.addresses = AddressIndex()
        self.listers: dict[int, LiveEntry] = {}
        """The published templates whose handlers list children."""
        self.prompts: dict[int, LiveEntry] = {}
        """The published entries that are also prompts."""
        self.derived: dict[int, str] = {}
        """The type of each published entry whose handler looks at other entries."""
        self.audiences: Counter[tuple[Access, frozenset[str]]] = Counter()
        """How many published entries have each access rule and set of tags."""
        self.next_expiry = math.inf
        """No entry expires before this time, in seconds since the epoch."""
        self._expiring: dict[int, LiveEntry] = {}
        for entry in entries:
            self._add(entry)
        self.fixed_index = AccessIndex(self.addresses.exact.values())
        self.template_index = AccessIndex(self.addresses.templates.values())
        self.lister_index = AccessIndex(self.listers.values())

    @classmethod
    def load(cls) -> "Snapshot":
        """The whole catalogue, from the database."""
        return cls(load_entries().values(), load_collections())

    def prepare(self, touched: Touched | None) -> Update:
        """Load what has changed. The snapshot is not modified, so this can run on a thread."""
        if touched is None or len(touched[Kind.ENTRY]) > PATCH_LIMIT:
            rebuilt = Snapshot.load()
            ids = self.entries.keys() | rebuilt.entries.keys()
            return Update(self._differences(ids, rebuilt.entries), rebuilt.collections, rebuilt)
        ids = touched[Kind.ENTRY]
        collections = load_collections() if touched[Kind.COLLECTION] else None
        return Update(self._differences(ids, load_entries(ids) if ids else {}), collections, None)

    def expired(self) -> Update | None:
        """The update that hides the entries whose time has come. It needs no database."""
        if (now := time.time()) < self.next_expiry:
            return None
        expiring = self._expiring.values()
        later = (entry.expires_at for entry in expiring if entry.expires_at > now)
        self.next_expiry = min(later, default=math.inf)
        due = (entry for entry in expiring if entry.expires_at <= now)
        return Update([(entry, entry._replace(handler=None)) for entry in due], None, None)

    def apply(self, update: Update) -> "Snapshot":
        """The snapshot after an update: this one patched, or the one that was rebuilt."""
        if update.rebuilt is not None:
            return update.rebuilt
        with self.lock:
            if update.collections is not None:
                self.collections = update.collections
            # Removals come first, since a new entry may take the address of a deleted one.
            for old, _ in update.entries:
                if old is not None:
                    for index in self._indexes(old):
                        index.remove(old)
                    self._remove(old)
            for _, new in update.entries:
                if new is not None:
                    self._add(new)
                    for index in self._indexes(new):
                        index.add(new)
        return self

    def _differences(self, ids: set[int], loaded: dict[int, LiveEntry]) -> list[Difference]:
        pairs = ((self.entries.get(pk), loaded.get(pk)) for pk in ids)
        return [(old, new) for old, new in pairs if old != new]

    def _indexes(self, entry: LiveEntry) -> list[AccessIndex]:
        if entry.id in self.listers:
            return [self.template_index, self.lister_index]
        return [self.template_index if entry.template else self.fixed_index]

    def _add(self, entry: LiveEntry) -> None:
        self.entries[entry.id] = entry
        self.addresses.add(entry)
        if entry.handler is not None:
            self.audiences[entry.access, entry.tags] += 1
            if entry.expires_at < math.inf:
                self._expiring[entry.id] = entry
                self.next_expiry = min(self.next_expiry, entry.expires_at)
            if entry.prompt:
                self.prompts[entry.id] = entry
            if entry.handler.derived:
                self.derived[entry.id] = entry.handler.type
            if entry.template is not None and any(
                map(entry.handler.implements, ("list", "list_after"))
            ):
                self.listers[entry.id] = entry

    def _remove(self, entry: LiveEntry) -> None:
        del self.entries[entry.id]
        self.addresses.remove(entry)
        self.listers.pop(entry.id, None)
        self.prompts.pop(entry.id, None)
        self.derived.pop(entry.id, None)
        self._expiring.pop(entry.id, None)
        if entry.handler is not None:
            audience = (entry.access, entry.tags)
            self.audiences[audience] -= 1
            if not self.audiences[audience]:
                del self.audiences[audience]
