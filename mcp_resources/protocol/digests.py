"""A short name for a JSON value."""

import hashlib
from typing import Any

import orjson


def json_digest(value: Any) -> str:
    """The same for equal values, whatever the order of their keys. Versions store it."""
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()
