"""The one way in which a typed value is written in a URI."""

from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

SCALARS = (str, int, float, Decimal, Enum, UUID, date, time, PurePath)
"""The types whose values each have one canonical text."""

_MAX_ZEROS = 100


def spell(value: Any) -> str:
    """A value's canonical text, such as ``7``, ``1.5``, ``true`` or ``2025-01-12T15:00:00Z``."""
    if isinstance(value, Enum):
        return spell(value.value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date | time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, PurePath):
        return value.as_posix()
    if isinstance(value, float | Decimal):
        number = Decimal(str(value or 0))
        if abs(number.adjusted()) < _MAX_ZEROS:
            digits = format(number, "f")
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return str(value)
