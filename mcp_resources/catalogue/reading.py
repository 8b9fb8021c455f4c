"""Bind a resource to its handler and config, and read it through the content cache."""

import sys
import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

import orjson
from django.db import connection
from pydantic import ValidationError

from mcp_resources.catalogue import invocation
from mcp_resources.catalogue.encoding import EncodedContents, encode
from mcp_resources.catalogue.visibility import ResolvedResource
from mcp_resources.core import conf, reply_memory, threads
from mcp_resources.core.caches import Budget
from mcp_resources.core.exceptions import InputRequired, NotFound
from mcp_resources.core.singleflight import SingleFlight
from mcp_resources.core.turns import Turns
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import STORED
from mcp_resources.handlers.context import Binding, Call, ReadContext, Resolver
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Version
from mcp_resources.protocol.fields import CachePolicy

T = TypeVar("T")

# What the cache's own bookkeeping takes for one item, in bytes.
OVERHEAD = 700
# Every read that misses the cache makes this query, and the ORM costs several times as much.
_SELECT = f"SELECT config, descriptor, cache, timeout FROM {Version._meta.db_table} WHERE id = %s"

Key = tuple[str, int, Hashable]


def cache_key(resource: ResolvedResource, call: Call) -> Key:
    """The key of a cached result. It includes the caller, unless the content is shared."""
    # The host too, since a site can serve another tenant on each.
    caller = None if resource.handler.shared else (call.principal, call.headers.get(b"host"))
    return resource.uri, resource.version_id, caller


class Reader:
    """Calls handlers, and caches bindings and content within one memory budget."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self.budget = Budget(conf.current().CONTENT_CACHE_BYTES)
        self._bindings = self.budget.cache(Binding)
        self._contents = self.budget.cache(EncodedContents)
        self._loads: SingleFlight[int, Binding] = SingleFlight()
        self._reads: SingleFlight[Key, EncodedContents] = SingleFlight()
        self.fetches: SingleFlight[Hashable, Any] = SingleFlight()
        """The calls of ``list_after`` that callers with the same list share."""
        self.turns = Turns()
        """Taken before each step of building a page of a list."""

    def read_now(self, resource: ResolvedResource, call: Call) -> EncodedContents | None:
        """The content if it is available without waiting, or else None: then await ``read``."""
        key = cache_key(resource, call)
        contents = self._contents.get(key)
        if contents is not None and (
            contents.expires is None or time.monotonic() < contents.expires
        ):
            return contents
        binding = (
            self._bindings.get(resource.version_id) if _runs_inline(resource.handler) else None
        )
        if binding is None:
            return None
        ctx = ReadContext(call, binding, resource.uri, resource.params)
        return self._cache(key, ctx, read_call(ctx).run_here())

    async def read(self, resource: ResolvedResource, call: Call) -> EncodedContents:
        """The content. Concurrent reads of what may be cached share one fetch."""
        if (contents := self.read_now(resource, call)) is not None:
            return contents
        key, ctx = cache_key(resource, call), await self.context(resource, call)
        if _runs_inline(resource.handler):
            return self._cache(key, ctx, read_call(ctx).run_here())
        fetch = partial(read_call(ctx).run, pool_key(ctx.binding))
        if not (_never_expires(ctx.binding) or _lifetime(ctx.binding)):
            return await fetch()
        shared_key = key
        if resource.handler.asks:
            # A read that carries answers is never shared. Others are shared only between clients
            # with the same capabilities, which decide what the handler asks.
            if call.answers or call.state is not None:
                return await fetch()
            shared_key = (*key[:2], (key[2], frozenset(call.capabilities)))

        async def fetch_and_cache() -> EncodedContents:
            contents = await fetch()
            return (
                self._cache(key, ctx, contents) if self._reads.is_current(shared_key) else contents
            )

        try:
            return await self._reads.join(shared_key, fetch_and_cache)
        except InputRequired:
            if ctx.asked:
                raise
            # The shared read asked another caller for input, so read again for this one.
            return await fetch()
        except reply_memory.NoRoom as error:
            size = error.size
        # The caller who started the shared read has no memory for it, but this one may.
        reply_memory.reserve(size)
        return await self.read(resource, call)

    async def context(self, resource: ResolvedResource, call: Call) -> ReadContext:
        """A new context for any of a handler's methods."""
        binding = self._bindings.get(resource.version_id) or await self._loads.join(
            resource.version_id, lambda: self._load(resource)
        )
        ctx = ReadContext(call, binding, resource.uri, resource.params)
        ctx.resolver = self._resolver
        return ctx

    async def hook(self, ctx: ReadContext, name: str, finish: Callable[[Any], T], *args: Any) -> T:
        """Call one of a handler's optional methods."""
        method = getattr(ctx.binding.handler, name)
        return await invocation.Invocation(method, ctx, finish, *args).run(pool_key(ctx.binding))

    def forget_uris(self, uris: set[str]) -> None:
        """Drop the content of these URIs, and what is being fetched for them."""
        for uri in uris:
            self.budget.drop_group(("uri", uri))
        self._reads.outdate(lambda key: key[0] in uris)

    def forget_types(self, types: set[str] | None) -> None:
        """Drop all that is cached for these types, or with None for every type."""
        if types is None:
            self.budget.clear()
        for name in types or ():
            self.budget.drop_group(("type", name))
        self._loads.outdate(lambda key: True)
        self._reads.outdate(lambda key: True)

    async def _load(self, resource: ResolvedResource) -> Binding:
        binding, size = await threads.query(load_binding, resource)
        # A static resource is cached once it is read, and its config would be a second copy.
        is_spent = binding.handler.static and binding.template is None
        if self._loads.is_current(resource.version_id) and not is_spent:
            self._bindings.put(
                resource.version_id, binding, size + OVERHEAD, ("type", resource.handler.type)
            )
        return binding

    def _cache(self, key: Key, ctx: ReadContext, contents: EncodedContents) -> EncodedContents:
        binding = ctx.binding
        groups: tuple[Hashable, ...] = ()
        if not _never_expires(binding):
            if not (seconds := _lifetime(binding)):
                return contents
            contents.expires = time.monotonic() + seconds
            groups = (("uri", ctx.uri), ("type", binding.handler.type))
        if not ctx.asked:
            size = sum(len(body) + len(meta) for _, body, meta in contents.parts)
            size += sum(map(len, (contents.originals or {}).values()))
            self._contents.put(key, contents, size + len(ctx.uri) + OVERHEAD, *groups)
        return contents


def load_binding(resource: ResolvedResource) -> tuple[Binding, int]:
    """The binding of a published version, and about how many bytes it holds."""
    with connection.cursor() as cursor:
        cursor.execute(_SELECT, [resource.version_id])
        row = cursor.fetchone()
    if row is None:
        raise NotFound
    stored, descriptor, cache, timeout = row
    handler = resource.handler
    try:
        config = handler.Config.model_validate(orjson.loads(stored), context=STORED, extra="ignore")
    except ValidationError as error:
        raise invocation.crash(error) from error
    binding = Binding(
        handler,
        resource.entry.key,
        resource.entry.template,
        config,
        orjson.loads(descriptor).get("mimeType"),
        cache and CachePolicy.model_validate_json(cache),
        _shortest_timeout(handler, timeout),
        handler.load(config),
        resource.version_id,
    )
    return binding, len(stored) + sys.getsizeof(binding.loaded)


def bind(definition: Definition, mime_type: str | None) -> Binding:
    """The binding of a definition that need not be published."""
    handler = definition.handler
    return Binding(
        handler,
        definition.address,
        definition.template,
        definition.config,
        mime_type,
        definition.cache,
        _shortest_timeout(handler, definition.timeout),
        handler.load(definition.config),
    )


def pool_key(binding: Binding) -> invocation.PoolKey | None:
    """Where this entry's synchronous calls run, or None if they can run on the event loop."""
    handler = binding.handler
    # The site's context manager may block even where the handler does not.
    if not (handler.blocking or conf.current().HANDLER_CONTEXT):
        return None
    return invocation.PoolKey(handler.type, handler.back_end(binding.config) or binding.address)


def read_call(ctx: ReadContext) -> invocation.Invocation[EncodedContents]:
    """The call of a handler's ``read``, with its result encoded."""
    return invocation.Invocation(ctx.binding.handler.read, ctx, partial(encode, ctx))


def _runs_inline(handler: ResourceHandler) -> bool:
    return not (
        handler.blocking or invocation.is_async(handler.read) or conf.current().HANDLER_CONTEXT
    )


def _never_expires(binding: Binding) -> bool:
    # Most templates serve unlimited URIs, and caching each would evict everything else.
    return bool(binding.handler.static and (binding.template is None or binding.handler.finite))


def _lifetime(binding: Binding) -> float:
    return binding.cache.server_ttl_ms / 1000 if binding.cache else 0


def _shortest_timeout(handler: ResourceHandler, timeout: float | None) -> float:
    return min(filter(None, (conf.current().READ_TIMEOUT, timeout, handler.timeout)))
