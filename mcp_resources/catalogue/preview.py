"""Read a definition that need not be published, for a publish or a preview."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.reading import bind, pool_key, read_call
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.catalogue.visibility import resolver
from mcp_resources.core.access import Principal
from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.handlers.context import Call, ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.protocol import uris
from mcp_resources.protocol.fields import Metadata


def describe(definition: Definition) -> dict[str, Any]:
    """The descriptor that clients are shown: the operator's fields over the handler's."""
    defaults = definition.handler.describe(definition)
    own = definition.model_dump(
        mode="json",
        by_alias=True,
        exclude_defaults=True,
        include={"uri", "uri_template", "name", *Metadata.model_fields},
    )
    descriptor = {key: value for key, value in own.items() if value != {}}
    for key, value in (defaults.to_json() if defaults else {}).items():
        descriptor.setdefault(key, value)
    if definition.template is not None:
        descriptor.pop("size", None)
    return descriptor


def context(
    definition: Definition,
    principal: Principal,
    variables: Mapping[str, str] | None = None,
    mime_type: str | None = None,
) -> ReadContext:
    """The context in which this principal would read the definition, with these variables."""
    uri, params = uris.normalise(definition.address), {}
    if (template := definition.template) is not None:
        uri = template.text
        if variables is not None:
            uri = template.expand({name: value for name, value in variables.items() if value})
            params = template.match(uri) or {}
            if missing := [name for name in template.required if not params.get(name)]:
                raise InvalidParams(_("Give a value for: %s.") % ", ".join(missing))
    binding = bind(definition, mime_type or describe(definition).get("mimeType"))
    ctx = ReadContext(Call(principal), binding, uri, params)
    # A private snapshot, since this transaction may hold changes that are never committed.
    ctx.resolver = resolver(Snapshot.load)
    return ctx


def read(ctx: ReadContext, *, on_thread: bool = True) -> EncodedContents:
    """Read now, from blocking code, with no cache. Raises ``ReadError`` or ``InputRequired``."""
    return read_call(ctx).run_blocking(pool_key(ctx.binding) if on_thread else None)
