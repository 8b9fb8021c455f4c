"""SHA-256 of a JSON value."""

import hashlib
from typing import Any

import orjson


def json_digest(value: Any) -> str:
    """The hex digest, whatever the order of keys. Versions store it, so it must not change."""
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()
