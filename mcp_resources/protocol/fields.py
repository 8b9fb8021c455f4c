"""The fields that describe a resource, validated as the MCP specification defines them."""

import math
import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

_TOKEN = r"[A-Za-z0-9][\w!#$&^.+\-]*"
_MIME_TYPE = re.compile(rf'{_TOKEN}/{_TOKEN}( *; *{_TOKEN}=({_TOKEN}|"[ !#-~]*"))*', re.ASCII)
_LABEL = r"[A-Za-z]([A-Za-z0-9\-]*[A-Za-z0-9])?"
_META_KEY = re.compile(rf"({_LABEL}(\.{_LABEL})*/)?([A-Za-z0-9]([\w.\-]*[A-Za-z0-9])?)?", re.ASCII)
_RESERVED_META_KEY = re.compile(r"[^./]+\.(modelcontextprotocol|mcp)(\.[^/]*)?/", re.IGNORECASE)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_MAX_DEPTH = 32

OUR_META_KEY = "catalogue"


def check_storable(value: Any, depth: int = 0) -> Any:
    """Return a JSON value that every database and JSON library keeps whole, or raise."""
    if isinstance(value, str):
        if ("\x00" in value or _has_surrogate(value)) and (found := _UNSTORABLE.search(value)):
            raise ValueError(
                f"Text cannot hold U+{ord(found[0]):04X}, found at character {found.start() + 1}."
            )
    elif isinstance(value, dict | list):
        if depth >= _MAX_DEPTH:
            raise ValueError(f"Values cannot be nested more than {_MAX_DEPTH} levels deep.")
        if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
            raise ValueError("Keys must be text: put them in quotes.")
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            check_storable(item, depth + 1)
    elif isinstance(value, int | float):
        if not (-(2**63) <= value < 2**63 and math.isfinite(value)):
            raise ValueError("A number must be finite and fit in 64 bits: write it as text.")
    elif value is not None:
        raise ValueError(f"A {type(value).__name__} is not a JSON value: write it as text.")
    return value


def _has_surrogate(text: str) -> bool:
    # Several times as fast as a search, which matters for a text of megabytes.
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return True
    return False


def pattern(expression: str | re.Pattern[str], advice: str) -> AfterValidator:
    """A validator that refuses text outside the pattern, and says what to write."""

    def check(value: str) -> str:
        if not re.fullmatch(expression, value):
            raise ValueError(f"{value[:80]!r} is not {advice}.")
        return value

    return AfterValidator(check)


def _check_meta(meta: dict[str, Any]) -> dict[str, Any]:
    for key in meta:
        if not key or not _META_KEY.fullmatch(key):
            raise ValueError(
                f'{key!r} is not a valid _meta key: write a name such as "com.example/owner".'
            )
        if key == OUR_META_KEY or _RESERVED_META_KEY.match(key):
            raise ValueError(f"The _meta key {key!r} is reserved: use a prefix of your own.")
    check_storable(meta)
    return meta


def _check_timestamp(value: str) -> str:
    try:
        datetime.fromisoformat(value)
    except ValueError:
        raise ValueError(
            f'{value[:80]!r} is not an ISO 8601 time, such as "2025-01-12T15:00:58Z".'
        ) from None
    return value


Storable = AfterValidator(check_storable)
Line = Annotated[str, StringConstraints(max_length=255), Storable]
MimeType = Annotated[Line, pattern(_MIME_TYPE, 'a MIME type, such as "text/markdown"')]
Milliseconds = Annotated[int, Field(ge=0, lt=2**53)]
Meta = Annotated[dict[str, Any], AfterValidator(_check_meta)]


class WireModel(BaseModel):
    """A frozen value whose JSON names are in camel case, and which refuses unknown keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    def to_json(self) -> dict[str, Any]:
        """The fields that are set, under their JSON names."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class Icon(WireModel):
    """An image that clients may show beside a name."""

    src: Annotated[
        str,
        StringConstraints(max_length=256 * 1024),
        Storable,
        pattern(
            r"(?i)https?://[^\s/]\S*|data:image/[\w.+\-]+;base64,[a-z0-9+/]+=*",
            'an "https://" address or a "data:image/…;base64," URI',
        ),
    ]
    mime_type: MimeType | None = None
    sizes: list[Annotated[str, pattern(r"any|[0-9]+x[0-9]+", 'a size: "48x48" or "any"')]] = []
    theme: Literal["light", "dark"] | None = None


class Annotations(WireModel):
    """Hints about who a resource is for and how much it matters."""

    audience: list[Literal["user", "assistant"]] = []
    priority: Annotated[float, Field(ge=0, le=1)] | None = None
    last_modified: Annotated[Line, AfterValidator(_check_timestamp)] | None = None


class CachePolicy(WireModel):
    """The hint that clients get, and how long the server itself keeps the content."""

    ttl_ms: Milliseconds | None = None
    scope: Literal["private", "public"] | None = None
    server_ttl_ms: Milliseconds = 0


class Metadata(WireModel):
    """The optional fields of a descriptor."""

    title: Line = ""
    description: Annotated[str, StringConstraints(max_length=20_000), Storable] = ""
    mime_type: MimeType | None = None
    size: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    icons: list[Icon] = Field(default=[], max_length=20)
    annotations: Annotations | None = None
    meta: Meta = Field(default={}, alias="_meta")


Slug = Annotated[
    str, pattern(r"[a-z0-9][a-z0-9_\-]{0,63}", 'a slug: use lower-case letters, digits, "-" or "_"')
]
