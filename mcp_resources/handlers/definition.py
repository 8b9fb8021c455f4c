"""An entry's definition: everything that publishing freezes."""

from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ValidationInfo, field_validator
from pydantic_core import to_jsonable_python

from mcp_resources.handlers import registry
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.config_fields import PORTABLE, STORED, File, file_fields
from mcp_resources.models import DeferredEdit, Entry, Version
from mcp_resources.models.entries import DefinitionFields
from mcp_resources.protocol.fields import check_storable
from mcp_resources.protocol.templates import Template
from mcp_resources.schemas.entries import FIELDS, DefinitionSpec, column_values


class Definition(DefinitionSpec):
    """An entry's address, descriptor, type and config, all valid."""

    @field_validator("type")
    @classmethod
    def _check_type(cls, name: str) -> str:
        if registry.find(name) is not None:
            return name
        if name in registry.BUILT_IN:
            module = registry.missing_module(name)
            raise ValueError(f'The type "{name}" needs {module}, which is not installed.')
        raise ValueError(
            f'There is no type "{name}". Use one of: {", ".join(registry.handlers())}.'
        )

    @field_validator("config")
    @classmethod
    def _check_config(cls, value: Any, info: ValidationInfo) -> Any:
        if (handler := registry.find(info.data.get("type", ""))) is None:
            return value
        # A misspelt key from outside is an error. One in our tables is from an older Config.
        extra = (
            None if info.context == STORED else handler.Config.model_config.get("extra", "forbid")
        )
        config = handler.Config.model_validate(value, context=info.context, extra=extra)
        check_storable(_dump(config))
        return config

    @classmethod
    def of(cls, entry: Entry, version: Version | DeferredEdit | None = None) -> Self:
        """An entry's draft, or one of its versions. Raises if its type no longer accepts it."""
        return cls.model_validate(stored_json(entry, version), context=STORED)

    @property
    def address(self) -> str:
        """The URI or the URI template."""
        return self.uri or self.uri_template or ""

    @cached_property
    def template(self) -> Template | None:
        """The parsed template, or None for a resource."""
        return registry.template(self.type, self.uri_template) if self.uri_template else None

    @property
    def handler(self) -> ResourceHandler:
        """The handler of this entry."""
        handler = registry.serving(self.type, self.address) or registry.find(self.type)
        assert handler is not None
        return handler

    @property
    def file(self) -> File | None:
        """The upload in the config, if it has one."""
        names = file_fields(self.config.__class__)
        return getattr(self.config, names[0]) if names else None

    @property
    def files(self) -> Files | None:
        """The folder of files in the config, if it has one."""
        names = file_fields(self.config.__class__, Files)
        return getattr(self.config, names[0]) if names else None

    def to_json(self, *, portable: bool = False) -> dict[str, Any]:
        """The definition as in a catalogue file. ``portable`` includes an upload's content."""
        data = self.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude={"config"}
        )
        data = {key: value for key, value in data.items() if value != {}}
        if not portable:
            return data | {"config": _dump(self.config)}
        return data | {"config": self.handler.without_fetched(_dump(self.config, PORTABLE))}

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The values of ``COLUMNS``. Equal definitions have the same ``digest``."""
        data = self.to_json()
        upload = self.file or self.files
        return column_values(data) | {"upload_id": upload and upload.sha256}


def stored_json(entry: Entry, version: DefinitionFields | None = None) -> dict[str, Any]:
    """An entry's draft or a version under its JSON names, even if its type is gone."""
    row: Any = version or entry
    address = "uriTemplate" if entry.kind == Entry.Kind.TEMPLATE else "uri"
    data = {key: value for key, column, empty in FIELDS if (value := getattr(row, column)) != empty}
    return {address: entry.address, **to_jsonable_python(data), "config": row.config}


def _dump(config: BaseModel, context: Any = None) -> dict[str, Any]:
    return config.model_dump(mode="json", by_alias=True, context=context, round_trip=True)
