"""The children of templates whose handlers list by key. No copy of them is held."""

from collections.abc import AsyncGenerator, Hashable, Iterable
from functools import partial
from itertools import islice
from typing import NamedTuple

from mcp_resources.catalogue.encoding import describe
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import Key, Reader, cache_key
from mcp_resources.catalogue.visibility import template_resource
from mcp_resources.core import conf
from mcp_resources.core.exceptions import NotFound
from mcp_resources.handlers.content import Child
from mcp_resources.handlers.context import Call, ReadContext
from mcp_resources.protocol import uris

BATCH = 1000


class KeyedChild(NamedTuple):
    """A child, with the key that its handler can continue from."""

    key: str
    uri: str
    json: str
    copy_of: str


def is_keyed(entry: LiveEntry) -> bool:
    """Whether a template's handler lists a page at a time."""
    return entry.handler is not None and entry.handler.implements("list_after")


def list_key(entry: LiveEntry, ctx: ReadContext) -> Key:
    """Equal for callers who get the same children."""
    resource = template_resource(entry)
    if resource.handler.shared or conf.current().HANDLER_CONTEXT:
        return cache_key(resource, ctx.call)
    audience = resource.handler.list_audience(ctx)
    return entry.key, entry.version_id, (audience, ctx.call.headers.get(b"host"))


async def batches(
    reader: Reader, entry: LiveEntry, call: Call, after: str | None = None, size: int = BATCH
) -> AsyncGenerator[list[KeyedChild], None]:
    """The children that follow a key, whichever entry serves them. Raises ``ReadError``."""
    # A copy of the request, since others may share a fetch after its client has gone.
    caller = Call(call.principal, call.headers)
    while True:
        try:
            ctx = await reader.context(template_resource(entry), caller)
            encode = partial(_encode, after, size)
            fetch = partial(reader.hook, ctx, "list_after", encode, after, size)
            batch = await reader.fetches.join_next((list_key(entry, ctx), after, size), fetch)
        except NotFound:
            return
        yield batch
        if len(batch) < size:
            return
        # A caller who needs another batch may be passing a long run of hidden children.
        after, size = batch[-1].key, max(size, BATCH)


async def fingerprint(reader: Reader, entry: LiveEntry, call: Call) -> Hashable:
    """A value that differs when a caller's list of these children does. Raises ``ReadError``."""
    resource = template_resource(entry)
    if resource.handler.implements("list_fingerprint"):
        try:
            return await reader.hook(await reader.context(resource, call), "list_fingerprint", repr)
        except NotFound:
            return None
    digest = count = 0
    async for batch in batches(reader, entry, call):
        for child in batch:
            digest = hash((digest, child.json))
        if (count := count + len(batch)) >= conf.current().MAX_CHILDREN:
            break
    return digest


def _encode(after: str | None, size: int, pairs: Iterable[tuple[str, Child]]) -> list[KeyedChild]:
    batch = []
    for key, child in islice(pairs, size):
        if not isinstance(key, str):
            raise TypeError(f"list_after must give each key as text, not as {key!r}.")
        if key == after:
            raise ValueError(f"list_after must start after the key {key!r}, and gave it again.")
        batch.append(KeyedChild(key, uris.normalise(child.uri), describe(child), child.copy_of))
    return batch
