"""What a source hands to the index."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One thing that a search can find. ``key`` names it within its ``source``."""

    source: str = ""
    key: str = ""
    title: str = ""
    name: str = ""
    about: str = ""
    """Whatever else describes the whole, such as a description and tags."""
    text: str = ""
    """The text as ``fetch`` gives it, so that offsets agree."""
    markup: bool = False
    """Whether the text is HTML, whose tags are not searched."""
    labels: Collection[str] = ()
    """What a search can filter by."""
    stamp: str = ""
    """The source's own marker of what it indexed, such as a version."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """JSON that comes back with a match."""
