"""Validate data against a schema, and report its errors by field as Django does."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _

from mcp_resources.core import encodings

M = TypeVar("M", bound=pydantic.BaseModel)

_CLEARABLE = ("owner", "publishAt", "expiresAt")

Encoding = Annotated[str, pydantic.Field(max_length=40), pydantic.AfterValidator(encodings.check)]
"""The name of a text encoding, or an empty string for none."""


def validate(model: type[M], data: Any, context: Any = None) -> M:
    """A pydantic model, or a ``ValidationError`` with keys such as ``icons.0.src``."""
    try:
        return model.model_validate(data, context=context)
    except pydantic.ValidationError as error:
        errors = defaultdict(list)
        for each in error.errors(include_url=False, include_input=False):
            message = each["msg"].removeprefix("Value error, ")
            if each["type"] == "extra_forbidden":
                message = _("There is no such field.")
            errors[".".join(map(str, each["loc"])) or NON_FIELD_ERRORS].append(message)
        raise ValidationError(dict(errors)) from None


def json_names(model: type[pydantic.BaseModel]) -> list[str]:
    """The JSON names of a model's fields, in the order of their declaration."""
    return [field.alias or name for name, field in model.model_fields.items()]


def without_nulls(data: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that are not null. Validation then gives the others their defaults.

    A null ``owner`` or time stays, since it asks for none, which is not the default.
    """
    return {key: value for key, value in data.items() if value is not None or key in _CLEARABLE}


def messages_by_field(error: ValidationError) -> dict[str, list[str]]:
    """An error's messages. Those that name no field are under ``NON_FIELD_ERRORS``."""
    return ValidationError(error.update_error_dict({})).message_dict
