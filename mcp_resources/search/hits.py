"""Who searches, and what they get."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_resources.catalogue.children import Children
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.text_rendering import TITLE_CHARACTERS
from mcp_resources.catalogue.visibility import View
from mcp_resources.handlers.context import Call
from mcp_resources.search.engine import Excerpt

POOL_NAME = "search"


@dataclass(frozen=True, slots=True)
class Searcher:
    """A caller, and the part of the catalogue that they search."""

    call: Call
    view: Callable[[], View]
    """Returns the caller's view, which may change during a search."""
    children: Children
    tag: str | None = None

    def covers(self, entry: LiveEntry | None) -> bool:
        """Whether the caller sees an entry, and it has the tag that they asked for."""
        return entry is not None and self.view().sees(entry) and self.tag in (None, *entry.tags)


@dataclass(frozen=True, slots=True)
class Hit:
    """A resource that the caller may read, and its section that matched.

    Hits are equal if they are of the same thing, such as a file and a data source's copy of it.
    """

    identity: str
    uri: str = field(compare=False)
    title: str = field(compare=False)
    excerpt: Excerpt = field(compare=False)
    url: str | None = field(compare=False)
    """The site's own page for it, if it has one."""

    @classmethod
    def of(
        cls, uri: str, title: str, excerpt: Excerpt, *, copy_of: str = "", url: str | None = None
    ) -> "Hit":
        """The hit at a URI."""
        return cls(copy_of or uri, uri, title[:TITLE_CHARACTERS], excerpt, url)


class Found(NamedTuple):
    """A search's hits, best first, and the entries whose back ends could not confirm theirs."""

    hits: list[Hit]
    unchecked: list[str]
