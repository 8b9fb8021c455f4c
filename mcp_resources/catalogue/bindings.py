"""Build a ``Binding``: a version or a draft with its config parsed and its handler loaded."""

import orjson
from django.db import connection
from pydantic import ValidationError

from mcp_resources.catalogue import invocation
from mcp_resources.catalogue.visibility import ResolvedResource
from mcp_resources.core import conf
from mcp_resources.core.exceptions import NotFound
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import STORED
from mcp_resources.handlers.context import Binding
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import Version
from mcp_resources.protocol.fields import CachePolicy

# Every read that misses the cache makes this query, and the ORM costs several times as much.
_SELECT = f"SELECT config, descriptor, cache, timeout FROM {Version._meta.db_table} WHERE id = %s"


def load(resource: ResolvedResource) -> tuple[Binding, int]:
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
    return binding, len(stored)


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


def _shortest_timeout(handler: ResourceHandler, timeout: float | None) -> float:
    return min(filter(None, (conf.current().READ_TIMEOUT, timeout, handler.timeout)))
