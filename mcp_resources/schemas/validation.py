"""Validate data against a schema, and report its errors by field as Django does."""

from collections import defaultdict
from typing import Any, TypeVar

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _

M = TypeVar("M", bound=pydantic.BaseModel)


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
