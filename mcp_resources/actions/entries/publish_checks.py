"""The checks that a definition passes before clients see it. Nothing here writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import prompt_names
from mcp_resources.actions.syncing import fetched_files
from mcp_resources.auth.verification import principal_of
from mcp_resources.catalogue import preview
from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.core.access import Principal
from mcp_resources.core.exceptions import Crash, InputRequired, InvalidConfig, NotFound, ReadError
from mcp_resources.handlers import registry
from mcp_resources.handlers.config_fields import STORED
from mcp_resources.handlers.definition import Definition, stored_json
from mcp_resources.handlers.synced import Fetched
from mcp_resources.models import Entry
from mcp_resources.models.entries import DefinitionFields
from mcp_resources.protocol.fields import OUR_META_KEY
from mcp_resources.schemas.validation import validate


@dataclass(frozen=True)
class PreparedVersion:
    """A definition that can be published, and the JSON that clients will be shown."""

    definition: Definition
    descriptor: str
    fetched: Fetched | None = None
    """The commit that was fetched for a definition that had none."""
    given_digest: str = ""
    """The digest of that definition before."""


def stored_definition(entry: Entry, version: DefinitionFields | None = None) -> Definition:
    """An entry's draft or one of its versions, validated against today's handler."""
    return validate(Definition, stored_json(entry, version), STORED)


def prepare(
    definition: Definition, *, user: Any, principal: Principal | None = None, trial: bool = True
) -> PreparedVersion:
    """Check a definition and, for a resource, read it as the operator.

    A caller with many definitions passes the user's ``principal``, to save a query for each.
    """
    given_digest, fetched = "", None
    if definition.handler.fetched_fields:
        permissions.require_for_config(user, definition)
        given_digest = definition.columns["digest"]
        definition, fetched = fetched_files.fill(definition)
    check(definition, user)
    prompt_names.check_against_code(definition)
    descriptor = preview.describe(definition)
    direct = definition.direct_fetch or definition.handler.direct_fetch
    if definition.address.lower().startswith("https:"):
        # The specification reserves the scheme for what clients can fetch without us.
        if not direct:
            message = _(
                "An https address tells clients that they can fetch it from the web themselves. "
                "Declare that they can, or use another scheme."
            )
            raise ValidationError({"directFetch": message})
        descriptor["_meta"] = {**descriptor.get("_meta", {}), OUR_META_KEY: {"directFetch": True}}
    elif definition.direct_fetch:
        raise ValidationError({"directFetch": _("Clients can fetch only an https address.")})
    handler = definition.handler
    is_stored = handler.content_field or handler.data_source_role
    if definition.indexed and definition.template and not (is_stored or handler.enumerates):
        message = _("This type cannot list what is under a template, so there is nothing to index.")
        raise ValidationError({"indexed": message})
    if trial and definition.template is None:
        encoded = _read(
            definition, principal or principal_of(user), None, descriptor.get("mimeType")
        )
        if encoded is not None and definition.handler.static:
            descriptor["size"] = encoded.size
            if "mimeType" not in descriptor:
                descriptor["mimeType"] = encoded.contents(definition.address)[0].mime_type
    return PreparedVersion(definition, orjson.dumps(descriptor).decode(), fetched, given_digest)


def read_preview(
    definition: Definition, variables: Mapping[str, str] | None = None, *, user: Any
) -> EncodedContents | None:
    """Read a draft or a version as the operator. None if its handler first asks for input."""
    stored = Entry.objects.filter(address_key=Entry.key_of(definition.address)).only("owner")
    permissions.require(user, "view", Entry, *stored)
    check(definition, user)
    return _read(definition, principal_of(user), variables or {}, None)


def check(definition: Definition, user: Any) -> None:
    """Have a definition's handler check it, and the operator's permission to use it."""
    handler = registry.serving(definition.type, definition.address)
    if handler is None:
        raise ValidationError({"type": _("The site's code no longer serves this address.")})
    permissions.require_for_config(user, definition)
    try:
        handler.check(definition)
    except InvalidConfig as error:
        raise ValidationError({f"config.{error.field}".rstrip("."): str(error)}) from None


def _read(
    definition: Definition,
    principal: Principal,
    variables: Mapping[str, str] | None,
    mime_type: str | None,
) -> EncodedContents | None:
    # A file in memory cannot block, and a thread for each would slow a large import down.
    file = definition.file if definition.handler.content_field else None
    is_in_memory = file is not None and not file.is_stored
    try:
        ctx = preview.context(definition, principal, variables, mime_type)
        return preview.read(ctx, on_thread=not is_in_memory)
    except InputRequired:
        return None
    except NotFound as error:
        cause = str(error) or _("Nothing was found there.")
    except Crash as error:
        cause = f"{type(error.__cause__).__name__}. {error}"
    except ReadError as error:
        cause = str(error)
    raise ValidationError({"config": _("The trial read failed: %s") % cause})
