"""Field types and checks for a handler's ``Config``. The admin has a widget for each type."""

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, get_args

from django.utils.translation import gettext as _
from pydantic import BaseModel
from pydantic_core import core_schema

from mcp_resources.core import conf
from mcp_resources.core.exceptions import InvalidConfig, TooLarge
from mcp_resources.db import uploads
from mcp_resources.protocol.templates import Template

STORED = {"stored": True}
"""The pydantic context of a config that comes from our own tables."""

PORTABLE = {"portable": True}
"""The pydantic context that writes a file's content in place of its digest."""


class Multiline:
    """Marks text that is edited in a text area, and kept exactly as typed."""


LongText = Annotated[str, Multiline]


@dataclass(frozen=True)
class Choices:
    """Marks a field that the admin offers as a list: ``Annotated[str, Choices(function)]``."""

    options: Callable[[], Iterable[tuple[str, str]]]


@dataclass(frozen=True)
class File:
    """An uploaded file: base64 in a catalogue file and the API, and a digest in the database."""

    sha256: str
    size: int
    # Set from upload until the entry is saved.
    pending: bytes | None = field(default=None, compare=False, repr=False)
    # What the operator's computer called it, if that is known. It is not stored.
    name: str = field(default="", compare=False, kw_only=True)

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "") -> "File":
        """A file that saving the entry will store."""
        return cls(uploads.digest(data), len(data), data, name=name)

    @property
    def is_stored(self) -> bool:
        """Whether the file came from our own tables, so that saving need not store it."""
        return self.pending is None

    def read(self) -> bytes:
        """The file's bytes. It may make a query."""
        return uploads.load(self.sha256) if self.pending is None else self.pending

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls._validate,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(
                cls._serialise, info_arg=True
            ),
        )

    @classmethod
    def _validate(cls, value: Any, info: core_schema.ValidationInfo) -> "File":
        if isinstance(value, dict) and info.context == STORED:
            return cls(value["sha256"], value["size"])
        if isinstance(value, str):
            try:
                value = base64.b64decode("".join(value.split()), validate=True)
            except ValueError as error:
                raise ValueError(f"The file is not in standard base64: {error}.") from None
        if isinstance(value, bytes):
            value = cls.from_bytes(value)
        if not isinstance(value, cls):
            raise ValueError("Give the file's content in base64.")
        if value.size > (limit := conf.current().MAX_CONTENT_BYTES):
            raise ValueError(str(TooLarge(limit)))
        return value

    def _serialise(self, info: core_schema.SerializationInfo) -> Any:
        if info.context == PORTABLE:
            return base64.b64encode(self.read()).decode()
        return {"sha256": self.sha256, "size": self.size}


def check_variables(names: Iterable[str], template: Template | None, field: str) -> None:
    """Raise ``InvalidConfig`` if a config's field uses a variable that the address lacks."""
    for name in names:
        if template is None or name not in template.variables:
            raise InvalidConfig(_('The address has no variable "%s".') % name, field)


@cache
def file_fields(config: type[BaseModel], kind: type = File) -> list[str]:
    """The names of a config's fields that hold a ``File``, or a value of another kind."""
    return [
        name
        for name, info in config.model_fields.items()
        if kind in (info.annotation, *get_args(info.annotation))
    ]
