"""Parse and render catalogue files as JSON or YAML."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import orjson
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions.transfer import yaml_dialect
from mcp_resources.actions.transfer.faults import Faults, Place
from mcp_resources.core import media
from mcp_resources.core.exceptions import AmbiguousEncoding

Format = Literal["json", "yaml"]

FORMAT = 2
"""The value of an export's ``format`` key. Each format only adds to the one before."""

MEDIA_TYPES: dict[Format, str] = {"json": "application/json", "yaml": "application/yaml"}

_REPEATED = object()


def format_of(name: str) -> Format | None:
    """The format that a file name's extension stands for."""
    guess = media.guess_mime_type(name)
    return next((format for format, known in MEDIA_TYPES.items() if known == guess), None)


def parse(data: bytes, format: Format | None = None) -> Any:
    """The value in a file, in whatever encoding it was saved. With no format, "{" means JSON."""
    try:
        text = media.read_text(data)
    except AmbiguousEncoding as error:
        cure = _("Save it as UTF-8, or name its encoding in the setting TEXT_ENCODINGS.")
        raise _unreadable(f"{error.cause} {cure}") from None
    if text is None:
        raise _unreadable(_("The file is not text. A catalogue file is JSON or YAML."))
    if not text.strip():
        raise _unreadable(_("The file is empty."))
    format = format or ("json" if text.lstrip().startswith("{") else "yaml")
    repeats = False

    def mapping(pairs: yaml_dialect.Pairs) -> dict[str, Any]:
        nonlocal repeats
        value = dict(pairs)
        if len(value) < len(pairs):
            repeats, value = True, {}
            for key, member in pairs:
                value[key] = _REPEATED if key in value else member
        return value

    try:
        if format == "json":
            value = json.loads(text, object_pairs_hook=mapping)
        else:
            value = yaml_dialect.load(text, mapping)
        if repeats:
            faults = Faults()
            _find_repeats(value, Place(), faults)
            faults.check()
            # What is left was in a YAML merge, under a key that replaced it.
            raise ValueError(_("a key is given twice"))
    except ValueError as error:
        message = _("This is not valid %(format)s: %(cause)s.")
        raise _unreadable(message % {"format": format.upper(), "cause": error}) from None
    except RecursionError:
        raise _unreadable(_("The values are nested too deeply.")) from None
    return value


def render(sections: Mapping[str, Iterable[Any]], format: Format) -> Iterator[bytes]:
    """A catalogue file in UTF-8, one item at a time."""
    return _json(sections) if format == "json" else _yaml(sections)


def _json(sections: Mapping[str, Iterable[Any]]) -> Iterator[bytes]:
    yield b'{\n  "format": %d' % FORMAT
    for name, items in sections.items():
        yield b',\n  "%b": [' % name.encode()
        comma = b""
        for item in items:
            text = b"\n" + orjson.dumps(item, option=orjson.OPT_INDENT_2)
            yield comma + text.replace(b"\n", b"\n    ")
            comma = b","
        yield b"\n  ]" if comma else b"]"
    yield b"\n}\n"


def _yaml(sections: Mapping[str, Iterable[Any]]) -> Iterator[bytes]:
    yield b"format: %d\n" % FORMAT
    for name, items in sections.items():
        heading = f"{name}:\n"
        for item in items:
            yield (heading + yaml_dialect.dump([item])).encode()
            heading = ""
        if heading:
            yield f"{name}: []\n".encode()


def _find_repeats(value: Any, place: Place, faults: Faults) -> None:
    if value is _REPEATED:
        faults.add(place, "", _("This key is given twice."))
    elif isinstance(value, dict):
        for key, member in value.items():
            _find_repeats(member, place.inside(key), faults)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            _find_repeats(member, place.inside(index, member), faults)


def _unreadable(message: str) -> ValidationError:
    return ValidationError({NON_FIELD_ERRORS: message})
