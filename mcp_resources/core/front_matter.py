"""The block of fields that a Markdown file can start with, in YAML or TOML."""

import re
import tomllib
from typing import Any, NamedTuple

from mcp_resources.core import media

OPENING_BYTES = 16

_BLOCK = re.compile(
    r"\ufeff?(---|\+\+\+)[ \t]*(?:\r\n?+|\n)(?=\s*+(?:#|[\w\"'. -]++[:=]|---))"
    r"(.*?)(?<=[\r\n])(?:\1|\.\.\.)[ \t]*(?:\r\n?|\n|\Z)",
    re.DOTALL,
)
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f\ud800-\udfff]+")
# YAML's parser takes quadratic time on deep nesting.
_MAX_BLOCK = 16_384
_MAX_TITLE = 255


class Summary(NamedTuple):
    """What a file says of itself, each on one line. None stands for what it does not say."""

    title: str | None = None
    description: str | None = None


def block(text: str) -> str:
    """The front matter that a text starts with, with its fences, or an empty string."""
    match = _BLOCK.match(text)
    return match[0] if match else ""


def summary(text: str) -> Summary:
    """The title and description in a text's front matter. Front matter in error gives neither."""
    match = _BLOCK.match(text)
    if match is None or len(match[2]) > _MAX_BLOCK:
        return Summary()
    fields = (_toml if match[1] == "+++" else _yaml)(match[2])
    found = {key.lower(): _line(value) for key, value in fields.items() if isinstance(value, str)}
    return Summary(found.get("title", "")[:_MAX_TITLE] or None, found.get("description") or None)


def of_content(text: str, mime_type: str | None) -> Summary:
    """The same for a text of this MIME type. Only Markdown has front matter."""
    return summary(text) if media.base_mime_type(mime_type) == "text/markdown" else Summary()


def file_summary(name: str, data: bytes) -> Summary:
    """The same for a file's bytes. Only a Markdown file has front matter."""
    is_markdown = name.lower().endswith((".md", ".markdown", ".mdx"))
    return summary(media.decode_text(data) or "") if is_markdown and may_start(data) else Summary()


def may_start(data: bytes) -> bool:
    """Whether a file may start with front matter, by its first ``OPENING_BYTES``."""
    # Decoding costs far more than this look for a fence, which holds in UTF-16 and UTF-32 too.
    start = data[:OPENING_BYTES].replace(b"\0", b"")
    return b"---" in start or b"+++" in start


def _line(value: str) -> str:
    return _UNPRINTABLE.sub(" ", value).strip()


def _toml(source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", source))
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def _yaml(source: str) -> dict[str, Any]:
    """The top level's scalars as they are written, so that the title "1.10" is no number."""
    import yaml

    depth = 0
    members: list[str | None] = []
    try:
        for event in yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if depth == 1 and isinstance(event, yaml.ScalarEvent):
                is_null = not event.style and event.value in ("~", "null", "Null", "NULL")
                members.append(None if is_null else event.value)
            elif depth == 1 and isinstance(event, yaml.NodeEvent):
                members.append(None)
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
    except (yaml.YAMLError, UnicodeError):
        return {}
    return {key: value for key, value in zip(members[::2], members[1::2], strict=False) if key}
