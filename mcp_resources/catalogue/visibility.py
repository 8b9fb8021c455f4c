"""The catalogue as one caller sees it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mcp_resources.catalogue.access_index import AccessIndex
from mcp_resources.catalogue.loading import LiveCollection, LiveEntry
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.core.access import Access, Principal
from mcp_resources.core.exceptions import NotFound
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.context import Resolver
from mcp_resources.protocol import uris
from mcp_resources.protocol.templates import Params


class OutOfView(NotFound):
    """No entry serves the URI to this caller. Any other ``NotFound`` comes from a handler."""


@dataclass(slots=True)
class ResolvedResource:
    """A normalised URI, with the entry and the version that serve it."""

    entry: LiveEntry
    handler: ResourceHandler
    version_id: int
    uri: str
    params: Params

    @property
    def label(self) -> str:
        """The label of the version."""
        pinned = (each.label for each in self.entry.pinned if each.version_id == self.version_id)
        return next(pinned, self.entry.label)


@dataclass(slots=True)
class View:
    """A principal's view of a snapshot, narrowed to a collection if one is given."""

    snapshot: Snapshot
    principal: Principal
    collection: LiveCollection | None = None

    @property
    def audience(self) -> Hashable:
        """Equal for two views that see the same entries."""
        principal = self.principal
        return principal.user_id is None, principal.groups, principal.scopes, self.collection

    def includes(self, access: Access, tags: frozenset[str]) -> bool:
        """Whether something with this rule and these tags is in view."""
        if access.obstacle(self.principal) is not None:
            return False
        collection = self.collection
        return collection is None or (
            not collection.tags.isdisjoint(tags) and collection.access.allows(self.principal)
        )

    def sees(self, entry: LiveEntry | None) -> bool:
        """Whether the entry exists for this caller."""
        return (
            entry is not None
            and entry.handler is not None
            and self.includes(entry.access, entry.tags)
        )

    def fixed(self, after: str = "") -> Iterator[LiveEntry]:
        """The fixed resources in view that follow an address, in order. Do not await meanwhile."""
        return self._indexed(self.snapshot.fixed_index, self.snapshot.addresses.exact, after)

    def templates(self, after: str = "") -> Iterator[LiveEntry]:
        """Like ``fixed``, for templates."""
        return self._indexed(self.snapshot.template_index, self.snapshot.addresses.templates, after)

    def listers(self) -> list[LiveEntry]:
        """The templates in view whose handlers list children, in order."""
        snapshot = self.snapshot
        if not snapshot.listers:
            return []
        return list(self._indexed(snapshot.lister_index, snapshot.addresses.templates, ""))

    def newest(self) -> int:
        """A ``first_version_id`` that no entry in view exceeds, and that each later one will."""
        indexes = (self.snapshot.fixed_index, self.snapshot.template_index)
        return max(index.newest(self.principal, self.collection) for index in indexes)

    def find(self, uri: str) -> ResolvedResource | None:
        """The resource at a URI. If the best match is hidden, no other entry is tried."""
        addresses = self.snapshot.addresses
        params: Params = {}
        entry = addresses.exact.get(uri)
        if entry is None and uri not in addresses.routes:
            uri = uris.normalise(uri)
            entry = addresses.exact.get(uri)
        if entry is None:
            route = addresses.routes.get(uri) or addresses.route(uri)
            if route is None:
                return None
            entry, params, competitors = route
            for competitor in competitors:
                if not self.sees(competitor):
                    return None
        if entry.handler is None or not self.includes(entry.access, entry.tags):
            return None
        return ResolvedResource(entry, entry.handler, entry.version_id, uri, params)

    def occupant(self, uri: str) -> tuple[LiveEntry, str, Params] | None:
        """The entry at a URI, with the normalised URI and its variables, even if it is hidden."""
        addresses, uri = self.snapshot.addresses, uris.normalise(uri)
        if (entry := addresses.exact.get(uri)) is not None:
            return entry, uri, {}
        route = addresses.route(uri)
        return None if route is None else (route.entry, uri, route.params)

    def resolve(self, uri: str, label: str | None = None) -> ResolvedResource:
        """Like ``find``, for the version with this label if one is given. Raises ``NotFound``."""
        resource = self.find(uri)
        if resource is None:
            raise OutOfView
        if label is None or label == resource.entry.label:
            return resource
        for pinned in resource.entry.pinned:
            if pinned.label == label:
                return ResolvedResource(
                    resource.entry, pinned.handler, pinned.version_id, resource.uri, resource.params
                )
        raise OutOfView

    def versions_serving(self, uris: Iterable[str]) -> list[int | None]:
        """For each URI, the version that a read would reach, if any."""
        return [resource.version_id if resource else None for resource in map(self.find, uris)]

    def owns(self, entry: LiveEntry, uri: str) -> bool:
        """Whether this entry serves the URI, so that it may list, suggest or index it."""
        resource = self.find(uri)
        return resource is not None and resource.entry.id == entry.id

    def _indexed(
        self, index: AccessIndex, entries: Mapping[str, LiveEntry], after: str
    ) -> Iterator[LiveEntry]:
        addresses = index.addresses(self.principal, self.collection, after)
        return filter(self.sees, map(entries.__getitem__, addresses))


def resolver(current: Callable[[], Snapshot]) -> Resolver:
    """The callback behind ``ctx.versions_serving``. Any thread may call it."""

    def versions_serving(principal: Principal, uris: Sequence[str]) -> list[int | None]:
        snapshot = current()
        with snapshot.lock:
            return View(snapshot, principal).versions_serving(uris)

    return versions_serving


def template_resource(entry: LiveEntry) -> ResolvedResource:
    """A published template as a resource, for listing its children or completing its variables."""
    assert entry.handler is not None
    return ResolvedResource(entry, entry.handler, entry.version_id, entry.key, {})
