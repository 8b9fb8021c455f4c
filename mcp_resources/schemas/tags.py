"""A tag."""

from typing import Annotated

from pydantic import StringConstraints

from mcp_resources.protocol.fields import Storable, WireModel, pattern

TagName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=100),
    Storable,
    pattern(r"[^,\x00-\x1f]+", "a tag: write one line with no comma"),
]


class TagSpec(WireModel):
    """A valid tag."""

    name: TagName
