"""Collect the validation errors of a catalogue file, so that all are reported at once."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from mcp_resources.schemas.validation import messages_by_field


class Place(NamedTuple):
    """An item of a file: a path such as ``resources.3``, and its address or name."""

    path: str = ""
    name: str = ""

    def inside(self, key: str | int, item: Any = None) -> "Place":
        """The place of a key or an index inside this one. The outermost name is kept."""
        keys = ("uri", "uriTemplate", "slug", "name") if isinstance(item, dict) else ()
        name = self.name or next((item[k] for k in keys if isinstance(item.get(k), str)), "")
        return Place(f"{self.path}.{key}".lstrip("."), name[:200])


class Faults:
    """Messages under keys such as ``resources.3.config.text``. Each names its entry."""

    def __init__(self) -> None:
        self._messages: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, place: Place, field: str, message: str) -> None:
        """Note one fault."""
        key = f"{place.path}.{field}".strip(".") or NON_FIELD_ERRORS
        self._messages[_printable(key)].append(
            _printable(f"{place.name}: {message}" if place.name else message)
        )

    @contextmanager
    def at(self, place: Place) -> Iterator[None]:
        """Note a ``ValidationError`` from the block, and carry on after it."""
        try:
            yield
        except ValidationError as error:
            for field, messages in messages_by_field(error).items():
                for message in messages:
                    self.add(place, "" if field == NON_FIELD_ERRORS else field, message)

    def check(self) -> None:
        """Raise all that was noted, if anything was."""
        if self._messages:
            raise ValidationError(dict(self._messages))


def lines(error: ValidationError) -> list[str]:
    """An import's error as one line per fault."""
    return [
        message if field == NON_FIELD_ERRORS else f"{field}: {message}"
        for field, messages in messages_by_field(error).items()
        for message in messages
    ]


def _printable(text: str) -> str:
    # A file can spell a lone surrogate, which no reply or terminal can carry.
    return text.encode(errors="backslashreplace").decode()
