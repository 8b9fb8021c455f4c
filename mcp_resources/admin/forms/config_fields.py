"""Form fields for a handler's pydantic ``Config``."""

from collections.abc import Iterator
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from django import forms
from django.utils.html import escape
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from mcp_resources.admin.forms import fields, table_fields
from mcp_resources.admin.forms.merging import ABSENT, Path, Slot
from mcp_resources.admin.forms.widgets import TextArea
from mcp_resources.admin.forms.zip_field import ZipField
from mcp_resources.core import conf
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.config_fields import Choices, File, Multiline


class _Type(NamedTuple):
    base: Any
    markers: tuple[Any, ...]
    optional: bool

    @property
    def is_model(self) -> bool:
        return _extends(self.base, BaseModel) and not self.base.__pydantic_root_model__


def starting_values(model: type[BaseModel], stored: dict[str, Any]) -> dict[str, Any]:
    """A stored config over its defaults, without the keys that its ``Config`` has dropped."""
    values = dict(stored) if model.model_config.get("extra") == "allow" else {}
    for key, info, kind in _members(model):
        if key in stored:
            value = stored[key]
        elif not (info.is_required() or info.default_factory_takes_validated_data):
            value = to_jsonable_python(info.get_default(call_default_factory=True))
        elif kind.is_model:
            value = {}
        else:
            continue
        if isinstance(value, dict) and kind.is_model:
            value = starting_values(kind.base, value)
        elif isinstance(value, dict) and kind.base is File and "sha256" in value:
            value = File(value["sha256"], value["size"])
        elif kind.base is Files and Files.is_reference(value):
            value = Files.stored(value)
        values[key] = value
    return values


def drop_empty_parts(model: type[BaseModel], config: dict[str, Any]) -> None:
    """Unset each optional nested model whose fields the operator has emptied."""
    for key, _info, kind in _members(model):
        if kind.is_model and isinstance(part := config.get(key), dict):
            drop_empty_parts(kind.base, part)
            if kind.optional and all(
                value is False or value in forms.Field.empty_values for value in part.values()
            ):
                config[key] = None


def form_fields(
    model: type[BaseModel], path: Path, outer: tuple[type, ...] = (), label_prefix: str = ""
) -> Iterator[tuple[forms.Field, Slot]]:
    """A field for each value in a config, those of nested models included."""
    for key, info, kind in _members(model):
        label = label_prefix + (info.title or capfirst(key.replace("_", " ")))
        if kind.is_model and kind.base not in (model, *outer):
            yield from form_fields(kind.base, (*path, key), (model, *outer), f"{label}: ")
            continue
        field, empty = _field(kind)
        field.label, field.help_text = label, escape(info.description or "")
        if isinstance(field, fields.LinesField):
            field.help_text = " ".join((_("One on each line."), field.help_text))
        if empty == "" and info.is_required() and Multiline not in kind.markers:
            empty = ABSENT
        yield field, Slot((*path, key), None if kind.optional else empty)


def _field(kind: _Type) -> tuple[forms.Field, Any]:
    """A type's field, and what that stores when it is left empty."""
    base, origin = kind.base, get_origin(kind.base)
    inner = [_unwrap(argument) for argument in get_args(base)] if origin in (list, dict) else []
    if origin is list and (options := _options(kind) or _options(inner[0])):
        if all(isinstance(value, str) for value, _label in options):
            boxes = forms.CheckboxSelectMultiple({"class": "mcp-options"})
            return forms.MultipleChoiceField(choices=options, widget=boxes, required=False), []
    elif origin is not list and (options := _options(kind)) is not None:
        return fields.OneOf(options), "" if base is str else ABSENT
    if base is File:
        return fields.UploadField(conf.current().MAX_CONTENT_BYTES), ABSENT
    if base is Files:
        return ZipField(), ABSENT
    if base is bool:
        return forms.BooleanField(required=False), False
    if base in (int, float):
        return (forms.IntegerField if base is int else forms.FloatField)(required=False), ABSENT
    if Multiline in kind.markers:
        return fields.ExactText(widget=TextArea(14, "mcp-code")), ""
    if origin is list and inner[0].base is str:
        return fields.LinesField(), []
    if origin is dict and inner[0].base is str:
        value = inner[1]
        if value.base is str and not value.optional:
            return table_fields.MappingField(), {}
        if get_origin(value.base) is list and _unwrap(get_args(value.base)[0]).base is str:
            return table_fields.ListsField(), {}
        return table_fields.ValuesField(), {}
    # Dates, paths, URLs and the like are all strings in JSON.
    if _extends(base, object) and base is not Any and not hasattr(base, "__iter__"):
        return fields.ExactText(), ABSENT
    return (fields.ExactText(), "") if base is str else (fields.JsonField(), ABSENT)


def _options(kind: _Type) -> list[tuple[Any, Any]] | None:
    for marker in kind.markers:
        if isinstance(marker, Choices):
            return list(marker.options())
    if get_origin(kind.base) is Literal:
        return [(value, value) for value in to_jsonable_python(get_args(kind.base))]
    if _extends(kind.base, Enum):
        return [(each.value, getattr(each, "label", each.value)) for each in kind.base]
    if kind.base is bool and kind.optional:
        return [(True, _("Yes")), (False, _("No"))]
    return None


def _members(model: type[BaseModel]) -> Iterator[tuple[str, FieldInfo, _Type]]:
    for name, info in model.model_fields.items():
        yield info.alias or name, info, _unwrap(info.annotation, tuple(info.metadata))


def _unwrap(annotation: Any, markers: tuple[Any, ...] = (), optional: bool = False) -> _Type:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _unwrap(arguments[0], markers + arguments[1:], optional)
    if origin in (Union, UnionType) and NoneType in arguments:
        others = [each for each in arguments if each is not NoneType]
        return _unwrap(others[0], markers, True) if len(others) == 1 else _Type(Any, (), True)
    return _Type(annotation, markers, optional)


def _extends(annotation: Any, parent: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, parent)
