"""The order of keys in exports and API replies. It is fixed, so that diffs are small."""

from typing import Any

from mcp_resources.protocol.fields import Metadata
from mcp_resources.schemas.entries import ADDRESS_KEYS, STATE_KEYS
from mcp_resources.schemas.validation import json_names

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
