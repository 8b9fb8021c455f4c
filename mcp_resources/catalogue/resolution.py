"""Find the entry that serves a URI: an exact address, or else the most specific template."""

from bisect import insort
from collections import Counter
from typing import NamedTuple

from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.protocol import uris
from mcp_resources.protocol.templates import Params, Template, without_query

_MAX_REMEMBERED, _MAX_REMEMBERED_LENGTH = 20_000, 300


class Route(NamedTuple):
    """The template that serves a URI, to the callers who also see its competitors."""

    entry: LiveEntry
    params: Params
    competitors: list[LiveEntry]


class Match(NamedTuple):
    """A template that fits a URI."""

    template: Template
    entry: LiveEntry
    params: Params


class _Templates:
    """Templates by their literal prefix, so that a look-up tries only those that can fit."""

    def __init__(self) -> None:
        self.by_prefix: dict[str, list[tuple[Template, LiveEntry]]] = {}
        self._lengths: Counter[int] = Counter()

    def add(self, template: Template, entry: LiveEntry) -> None:
        siblings = self.by_prefix.setdefault(template.prefix, [])
        insort(siblings, (template, entry), key=lambda pair: pair[0].rank)
        self._lengths[len(template.prefix)] += 1

    def remove(self, template: Template, entry: LiveEntry) -> None:
        siblings = self.by_prefix.pop(template.prefix)
        if siblings := [pair for pair in siblings if pair[1].id != entry.id]:
            self.by_prefix[template.prefix] = siblings
        self._lengths -= Counter([len(template.prefix)])

    def copy(self) -> "_Templates":
        other = _Templates()
        other.by_prefix = {prefix: list(pairs) for prefix, pairs in self.by_prefix.items()}
        other._lengths = self._lengths.copy()
        return other

    def best(self, uri: str) -> Match | None:
        best = None
        for length in self._lengths:
            for template, entry in self.by_prefix.get(uri[:length], ()):
                if best is not None and best.template.rank <= template.rank:
                    break
                if (params := template.match(uri)) is not None:
                    best = Match(template, entry, params)
                    break
        return best


class AddressIndex:
    """The addresses of all published and retired entries, whoever may see them."""

    def __init__(self) -> None:
        self.exact: dict[str, LiveEntry] = {}
        self.templates: dict[str, LiveEntry] = {}
        self.routes: dict[str, Route] = {}
        """The routes into ``finite`` templates since the last change, which need no matching."""
        self._index = _Templates()
        # The few addresses that ``uris.fold`` changes, indexed by their folded form.
        self._folded: dict[str, dict[int, LiveEntry]] = {}
        self._folded_index = _Templates()

    def add(self, entry: LiveEntry) -> None:
        """Give an entry its address."""
        self.routes.clear()
        if (template := entry.template) is None:
            self.exact[entry.key] = entry
            if (folded := uris.fold(entry.key)) != entry.key:
                self._folded.setdefault(folded, {})[entry.id] = entry
        else:
            self.templates[entry.key] = entry
            self._index.add(template, entry)
            if template.folded() is not template:
                self._folded_index.add(template.folded(), entry)

    def remove(self, entry: LiveEntry) -> None:
        """Free an entry's address."""
        self.routes.clear()
        if (template := entry.template) is None:
            del self.exact[entry.key]
            if (folded := uris.fold(entry.key)) != entry.key:
                del self._folded[folded][entry.id]
                if not self._folded[folded]:
                    del self._folded[folded]
        else:
            del self.templates[entry.key]
            self._index.remove(template, entry)
            if template.folded() is not template:
                self._folded_index.remove(template.folded(), entry)

    def copy(self) -> "AddressIndex":
        """The addresses as they are now, which later changes leave alone."""
        other = AddressIndex()
        other.exact, other.templates = self.exact.copy(), self.templates.copy()
        other._index, other._folded_index = self._index.copy(), self._folded_index.copy()
        other._folded = {folded: entries.copy() for folded, entries in self._folded.items()}
        return other

    def match(self, uri: str) -> Match | None:
        """The template with the most literal text that fits a normalised URI."""
        return self._index.best(uri)

    def route(self, uri: str) -> Route | None:
        """The route of a normalised URI that is no entry's own address."""
        match = self.match(uri)
        if match is None or ("%" in uri and not uris.is_text(uri)):
            return None
        template, entry, params = match
        if "" in params.values() and any(params.get(name) == "" for name in template.required):
            return None
        route = Route(entry, params, self.competitors(uri, match))
        if entry.handler and entry.handler.finite and len(uri) <= _MAX_REMEMBERED_LENGTH:
            # Callers can ask for any number of files that do not exist.
            if len(self.routes) >= _MAX_REMEMBERED:
                self.routes.clear()
            self.routes[uri] = route
        return route

    def competitors(self, uri: str, match: Match) -> list[LiveEntry]:
        """The entries that serve another spelling of the URI that this template matched.

        A template's handler gets decoded variables, so ``docs://hr%2Fpay`` and ``docs://hr/pay``
        reach the same thing. An entry that hides one has to hide the other.
        """
        spellings = [uris.fold(uri)]
        if "?" in uri or "#" in uri:
            # Matching ignores the order of a query, unknown names in it, and a fragment.
            spellings.append(uris.fold(match.template.expand(match.params)))
            if match.template.rest is not None:
                spellings.append(uris.fold(without_query(uri)))
        competitors: list[LiveEntry] = []
        for spelling in spellings:
            if spelling in self._folded:
                competitors += self._folded[spelling].values()
            others = [self._folded_index.best(spelling)] if self._folded_index.by_prefix else []
            if spelling != uri:
                others.append(self._index.best(spelling))
                if spelling in self.exact:
                    competitors.append(self.exact[spelling])
            for other in others:
                # By the rank of the address as written, since folding can shorten it.
                if other and (other.entry.template or other.template).rank < match.template.rank:
                    competitors.append(other.entry)
        return competitors
