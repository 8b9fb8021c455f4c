"""An entry's fields. The columns, the admin's form, the API and exports are derived from them."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, StringConstraints, ValidationInfo, field_validator

from mcp_resources.core import conf
from mcp_resources.models import Entry
from mcp_resources.protocol import uris
from mcp_resources.protocol.digests import json_digest
from mcp_resources.protocol.fields import (
    CachePolicy,
    Line,
    Metadata,
    Storable,
    WireModel,
    check_storable,
)
from mcp_resources.protocol.templates import Template
from mcp_resources.schemas.access import AccessSpec
from mcp_resources.schemas.owners import Owner
from mcp_resources.schemas.tags import TagName
from mcp_resources.schemas.times import Moment
from mcp_resources.schemas.validation import json_names

Status = Literal["draft", "published", "retired"]
_Trimmed = StringConstraints(strip_whitespace=True)


class DefinitionSpec(Metadata):
    """The fields that a version freezes. ``handlers.definition`` checks the type and config.

    To add a field, declare it here with a default, and give ``DefinitionFields`` a column with
    the same name and default.
    """

    uri: str | None = None
    uri_template: str | None = None
    name: Annotated[str, _Trimmed, StringConstraints(min_length=1, max_length=255), Storable]
    type: Line
    config: Any
    """An instance of the handler's ``Config``."""
    version: Annotated[str, _Trimmed, StringConstraints(max_length=64), Storable] = ""
    cache: CachePolicy | None = None
    timeout: Annotated[float, Field(gt=0, le=86_400)] | None = None
    direct_fetch: bool = False
    indexed: bool | None = None
    """Whether the content is searched. None leaves that to the type."""
    prompt: bool = False
    """Whether the entry is also a prompt, under its name."""

    @field_validator("uri", "uri_template")
    @classmethod
    def _check_address(cls, address: str | None, info: ValidationInfo) -> str | None:
        if address is None:
            return None
        check_storable(address)
        limit = conf.current().MAX_URI_BYTES
        if len(address) > limit or len(uris.normalise(address)) > limit:
            raise ValueError(f"An address cannot be longer than {limit:,} bytes.")
        if info.field_name == "uri_template":
            Template(address)
        elif "{" in address:
            raise ValueError("A resource's URI has no variables. Add a resource template instead.")
        else:
            uris.check(address)
        return address

    @field_validator("version", mode="before")
    @classmethod
    def _check_version(cls, label: Any) -> Any:
        if isinstance(label, float):
            raise ValueError('Put the version in quotes: as a number, "2.10" would be 2.1.')
        return str(label) if type(label) is int else label


class EntryState(WireModel):
    """The fields of an entry that no version freezes. None leaves one, but clears a time."""

    owner: Owner = None
    tags: list[TagName] | None = None
    access: AccessSpec | None = None
    status: Status | None = None
    publish_at: Moment | None = Field(
        None, description="When a version that was published or approved goes live."
    )
    expires_at: Moment | None = Field(None, description="From then on, clients do not see it.")


ADDRESS_KEYS = ("uri", "uriTemplate")
STATE_KEYS = tuple(json_names(EntryState))


class StoredField(NamedTuple):
    """A field's JSON name, its column, and what the column holds when the field is absent."""

    key: str
    column: str
    empty: Any


def _stored_field(name: str) -> StoredField:
    column = "version_label" if name == "version" else name
    model_field: Any = Entry._meta.get_field(column)
    key = DefinitionSpec.model_fields[name].alias or name
    return StoredField(key, column, model_field.get_default())


FIELDS = tuple(
    _stored_field(name)
    for name in DefinitionSpec.model_fields
    if name not in ("uri", "uri_template", "config")
)
"""Every field of a definition except its address and its config."""

COLUMNS = (*(field.column for field in FIELDS), "config", "digest", "upload_id")
"""The columns that hold a definition."""

# Stored digests cover these columns even when they are empty. Never add to this list: any other
# column counts only when it is set, so that a new field changes no stored digest.
_ALWAYS_DIGESTED = (
    *("name", "title", "description", "mime_type", "size", "icons", "annotations", "meta"),
    *("type", "version_label", "cache", "timeout", "direct_fetch"),
)


def column_values(data: dict[str, Any]) -> dict[str, Any]:
    """The columns of a definition in JSON. Equal definitions have the same ``digest``."""
    values = {column: data.get(key, empty) for key, column, empty in FIELDS}
    digested = {
        column: values[column]
        for key, column, _empty in FIELDS
        if key in data or column in _ALWAYS_DIGESTED
    }
    config = {"config": data["config"]}
    return values | config | {"digest": json_digest(digested | config)}


_FIRST = (*ADDRESS_KEYS, "slug", "name", *json_names(Metadata), *STATE_KEYS)
_LAST = ("type", "config", "draft")
_FIXED = {*_FIRST, *_LAST}


def in_order(data: dict[str, Any]) -> dict[str, Any]:
    """An entry or a data source with its names first and its content last.

    Other fields keep their order. Nested keys are sorted, because databases order them differently.
    """
    others = (key for key in data if key not in _FIXED)
    return {
        key: in_order(data[key]) if key == "draft" else _sorted(data[key])
        for key in (*_FIRST, *others, *_LAST)
        if key in data
    }


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
