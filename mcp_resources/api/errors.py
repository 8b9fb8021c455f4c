"""Turn exceptions into the API's error replies."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import (
    NON_FIELD_ERRORS,
    PermissionDenied,
    SuspiciousOperation,
    ValidationError,
)
from rest_framework.exceptions import APIException
from rest_framework.response import Response

from mcp_resources.core.exceptions import Conflict, ReadError
from mcp_resources.protocol.errors import Refusal
from mcp_resources.schemas.validation import messages_by_field

_GENERAL = "non_field_errors"


def error_response(error: Exception, context: Mapping[str, Any]) -> Response | None:
    """The reply to an expected error, or None for a crash."""
    if isinstance(error, ValidationError):
        return Response(_by_field(error), 400)
    if isinstance(error, Refusal):
        status, detail = error.status, error.message
    elif isinstance(error, APIException):
        status, detail = error.status_code, str(error.detail)
    elif isinstance(error, Conflict):
        status, detail = 412 if "If-Match" in context["request"].headers else 409, str(error)
    elif isinstance(error, PermissionDenied):
        status, detail = 403, str(error)
    elif isinstance(error, SuspiciousOperation):
        status, detail = 400, str(error)
    elif isinstance(error, ReadError):
        status, detail = 502, str(error)
    else:
        return None
    return Response({"detail": detail}, status)


def _by_field(error: ValidationError) -> dict[str, Any]:
    """Messages nested as DRF nests them: ``config.text`` is ``{"config": {"text": [...]}}``."""
    tree: dict[str, Any] = {}
    for field, messages in messages_by_field(error).items():
        node = tree
        for key in field.split(".", 8):
            if key not in (NON_FIELD_ERRORS, _GENERAL):
                node = node.setdefault(key, {})
        node.setdefault(_GENERAL, []).extend(messages)
    return {key: _fold(node) for key, node in tree.items()}


def _fold(node: Any) -> Any:
    if isinstance(node, list):
        return node
    return node[_GENERAL] if list(node) == [_GENERAL] else {k: _fold(v) for k, v in node.items()}
