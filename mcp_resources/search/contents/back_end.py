"""An entry's back end as the indexer reads it: for no caller, and with no cache."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import orjson
from asgiref.sync import async_to_sync

from mcp_resources.catalogue import invocation, reading
from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.catalogue.visibility import resolver, template_resource
from mcp_resources.core import conf
from mcp_resources.core.access import ANONYMOUS
from mcp_resources.core.exceptions import InputRequired, ReadError, TimedOut
from mcp_resources.db.batching import batches
from mcp_resources.handlers.content import Child
from mcp_resources.handlers.context import Binding, Call, ReadContext
from mcp_resources.search.contents import items

T = TypeVar("T")
Variables = Mapping[str, dict[str, Any]]
Outcome = EncodedContents | ReadError

# An async handler's sessions last as long as its event loop, so one loop makes this many reads.
READS_PER_LOOP = 25
# The largest limit that every database takes.
WHOLE_LIST = 2**31 - 1


class BackEnd:
    """Calls a published entry's handler. Every method blocks, and raises ``ReadError``."""

    def __init__(self, entry: LiveEntry) -> None:
        self.entry = entry
        self._resource = template_resource(entry)
        self.handler = self._resource.handler
        self.has_hook = entry.template is not None and self.handler.implements("index")

    def stamps(self) -> dict[str, str]:
        """The stamp of every child, by URI. No text is kept."""
        if not self.has_hook:
            return {uri: items.stamp(self.entry, child) for uri, child in self._listed.items()}

        def stamped(children: Iterable[Child]) -> dict[str, str]:
            return {
                uri: items.stamp(self.entry, child)
                for each in children
                for uri, child in items.by_uri([each]).items()
            }

        return self._children("index", stamped, None)

    def children(self, only: Variables) -> dict[str, Child]:
        """Those of these URIs that are children now."""
        found = self._children("index", items.by_uri, only) if self.has_hook else self._listed
        return {uri: found[uri] for uri in only if uri in found}

    def read(self, wanted: Variables) -> Iterator[tuple[str, Outcome]]:
        """Each URI with its content, or with the reason that it has none."""
        if invocation.is_async(self.handler.read):
            for batch in batches(wanted.items(), READS_PER_LOOP):
                yield from async_to_sync(self._read_async)(batch)
            return
        for uri, params in wanted.items():
            try:
                outcome: Outcome = self._read_call(uri, params).run_here()
            except (ReadError, InputRequired) as error:
                outcome = _as_read_error(error)
            yield uri, outcome

    async def _read_async(self, batch: list[tuple[str, Any]]) -> list[tuple[str, Outcome]]:
        outcomes: list[tuple[str, Outcome]] = []
        for uri, params in batch:
            try:
                outcomes.append((uri, await self._read_call(uri, params).run(None)))
            except (ReadError, InputRequired) as error:
                outcomes.append((uri, _as_read_error(error)))
        return outcomes

    def load(self) -> None:
        """Fetch the config and what the handler's ``load`` gives. Call it first."""
        self._binding = reading.load_binding(self._resource)[0]

    @cached_property
    def _listed(self) -> dict[str, Child]:
        if self.entry.template is None:
            uri = self.entry.key
            return {uri: items.described(uri, orjson.loads(self.entry.descriptor))}
        if self.handler.implements("list_after"):
            return self._children("list_after", _without_keys, None, WHOLE_LIST)
        return self._children("list", items.by_uri)

    def _children(self, method: str, finish: Callable[[Iterable[Any]], T], *args: Any) -> T:
        patient = replace(self._binding, timeout=conf.current().INDEX_TIMEOUT)
        ctx = _context(patient, self.entry.key, {})

        def in_time(children: Iterable[Any]) -> Iterator[Any]:
            for child in children:
                if time.monotonic() > ctx.deadline:
                    raise TimedOut(ctx.timeout)
                yield child

        function = getattr(self.handler, method)
        call = invocation.Invocation(function, ctx, lambda found: finish(in_time(found)), *args)
        try:
            return call.run_blocking(None)
        except InputRequired as error:
            raise _as_read_error(error) from None

    def _read_call(self, uri: str, params: Any) -> invocation.Invocation[EncodedContents]:
        return reading.read_call(_context(self._binding, uri, params))


def _without_keys(pairs: Iterable[tuple[str, Child]]) -> dict[str, Child]:
    return items.by_uri(child for _, child in pairs)


def _context(binding: Binding, uri: str, params: dict[str, Any]) -> ReadContext:
    ctx = ReadContext(Call(ANONYMOUS), binding, uri, params)
    ctx.indexing = True
    ctx.resolver = resolver(Snapshot.load)
    return ctx


def _as_read_error(error: Exception) -> ReadError:
    return error if isinstance(error, ReadError) else ReadError("It asks its reader for input.")
