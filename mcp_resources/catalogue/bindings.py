"""Make a version or a draft ready for its handler."""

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


def load(target: ResolvedResource) -> tuple[Binding, int]:
    """The binding of a published version, and about how many bytes it holds."""
    with connection.cursor() as cursor:
        cursor.execute(_SELECT, [target.version_id])
        row = cursor.fetchone()
    if row is None:
        raise NotFound
    stored, descriptor, cache, timeout = row
    handler = target.handler
    try:
        config = handler.Config.model_validate(orjson.loads(stored), context=STORED, extra="ignore")
    except ValidationError as error:
        raise invocation.crash(error) from error
    binding = Binding(
        handler,
        target.entry.key,
        target.entry.template,
        config,
        orjson.loads(descriptor).get("mimeType"),
        cache and CachePolicy.model_validate_json(cache),
        _tightest(handler, timeout),
        handler.load(config),
        target.version_id,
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
        _tightest(handler, definition.timeout),
        handler.load(definition.config),
    )


def lane(binding: Binding) -> invocation.PoolKey | None:
    """Where this entry's blocking calls run."""
    handler = binding.handler
    key = handler.back_end(binding.config) or binding.address
    return invocation.lane(handler.type, key, blocking=handler.blocking)


def _tightest(handler: ResourceHandler, timeout: float | None) -> float:
    return min(filter(None, (conf.current().READ_TIMEOUT, timeout, handler.timeout)))
