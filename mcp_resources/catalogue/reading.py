"""Read a target through the content cache."""

import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from mcp_resources.catalogue import bindings, invocation
from mcp_resources.catalogue.encoding import EncodedContents, encode
from mcp_resources.catalogue.visibility import ResolvedResource
from mcp_resources.core import conf, threads
from mcp_resources.core.caches import Budget
from mcp_resources.core.exceptions import InputRequired
from mcp_resources.core.singleflight import SingleFlight
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.context import Binding, Call, ReadContext, Resolver

T = TypeVar("T")

# What the cache's own bookkeeping takes for one item, in bytes.
OVERHEAD = 700

Key = tuple[str, int, Hashable]


def cache_key(target: ResolvedResource, call: Call) -> Key:
    """What a cached result belongs to. Only shared content passes between callers."""
    # The host too, since a site can serve another tenant on each.
    caller = None if target.handler.shared else (call.principal, call.headers.get(b"host"))
    return target.uri, target.version_id, caller


class Reader:
    """Calls handlers, and keeps bindings and content within one budget of memory."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self.budget = Budget(conf.current().CONTENT_CACHE_BYTES)
        self._bindings = self.budget.cache(Binding)
        self._contents = self.budget.cache(EncodedContents)
        self._loads: SingleFlight[int, Binding] = SingleFlight()
        self._reads: SingleFlight[Key, EncodedContents] = SingleFlight()

    def read_now(self, target: ResolvedResource, call: Call) -> EncodedContents | None:
        """The content, if nothing has to be waited for. If something has, await ``read``."""
        key = cache_key(target, call)
        reading = self._contents.get(key)
        if reading is not None and (reading.expires is None or time.monotonic() < reading.expires):
            return reading
        binding = self._bindings.get(target.version_id) if _is_instant(target.handler) else None
        if binding is None:
            return None
        ctx = ReadContext(call, binding, target.uri, target.params)
        return self._keep(key, ctx, read_call(ctx).run_here())

    async def read(self, target: ResolvedResource, call: Call) -> EncodedContents:
        """The content. Concurrent reads of what may be cached share one fetch."""
        if (reading := self.read_now(target, call)) is not None:
            return reading
        key, ctx = cache_key(target, call), await self.context(target, call)
        if _is_instant(target.handler):
            return self._keep(key, ctx, read_call(ctx).run_here())
        fetch = partial(read_call(ctx).run, bindings.lane(ctx.binding))
        if not (_kept_for_good(ctx.binding) or _lifetime(ctx.binding)):
            return await fetch()
        flight = key
        if target.handler.asks:
            # One caller's answers are not another's, and what a client can do decides the rest.
            if call.answers or call.state is not None:
                return await fetch()
            flight = (*key[:2], (key[2], frozenset(call.capabilities)))

        async def fetch_and_keep() -> EncodedContents:
            reading = await fetch()
            return self._keep(key, ctx, reading) if self._reads.is_current(flight) else reading

        try:
            return await self._reads.join(flight, fetch_and_keep)
        except InputRequired:
            if ctx.asked:
                raise
        # That question was for the caller whose read this one joined.
        return await fetch()

    async def context(self, target: ResolvedResource, call: Call) -> ReadContext:
        """A new context for any of a handler's methods."""
        binding = self._bindings.get(target.version_id) or await self._loads.join(
            target.version_id, lambda: self._load(target)
        )
        ctx = ReadContext(call, binding, target.uri, target.params)
        ctx.resolver = self._resolver
        return ctx

    async def hook(self, ctx: ReadContext, name: str, finish: Callable[[Any], T], *args: Any) -> T:
        """Call one of a handler's optional methods."""
        method = getattr(ctx.binding.handler, name)
        return await invocation.Invocation(method, ctx, finish, *args).run(
            bindings.lane(ctx.binding)
        )

    def forget_uris(self, uris: set[str]) -> None:
        """Drop the content of these URIs, and what is being fetched for them."""
        for uri in uris:
            self.budget.drop_group(("uri", uri))
        self._reads.outdate(lambda key: key[0] in uris)

    def forget_types(self, types: set[str] | None) -> None:
        """Drop all that is kept for these types, or with None for every type."""
        if types is None:
            self.budget.clear()
        for name in types or ():
            self.budget.drop_group(("type", name))
        self._loads.outdate(lambda key: True)
        self._reads.outdate(lambda key: True)

    async def _load(self, target: ResolvedResource) -> Binding:
        binding, size = await threads.query(bindings.load, target)
        # Static content is cached once it is read, and its config would be a second copy.
        if self._loads.is_current(target.version_id) and not _kept_for_good(binding):
            self._bindings.put(
                target.version_id, binding, size + OVERHEAD, ("type", target.handler.type)
            )
        return binding

    def _keep(self, key: Key, ctx: ReadContext, reading: EncodedContents) -> EncodedContents:
        binding = ctx.binding
        groups: tuple[Hashable, ...] = ()
        if not _kept_for_good(binding):
            if not (seconds := _lifetime(binding)):
                return reading
            reading.expires = time.monotonic() + seconds
            groups = (("uri", ctx.uri), ("type", binding.handler.type))
        if not ctx.asked:
            size = sum(len(body) + len(meta) for _, body, meta in reading.parts)
            self._contents.put(key, reading, size + len(ctx.uri) + OVERHEAD, *groups)
        return reading


def read_call(ctx: ReadContext) -> invocation.Invocation[EncodedContents]:
    """The call of a handler's ``read``, with its result encoded."""
    return invocation.Invocation(ctx.binding.handler.read, ctx, partial(encode, ctx))


def _is_instant(handler: ResourceHandler) -> bool:
    return not (
        handler.blocking or invocation.is_async(handler.read) or conf.current().HANDLER_CONTEXT
    )


def _kept_for_good(binding: Binding) -> bool:
    # A template has no end of URIs, and keeping each would push out everything else.
    return binding.handler.static and binding.template is None


def _lifetime(binding: Binding) -> float:
    return binding.cache.server_ttl_ms / 1000 if binding.cache else 0
