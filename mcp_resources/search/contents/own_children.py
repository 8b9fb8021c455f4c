"""Narrow a search to the caller's own children, when most matches are other callers'.

Listing a child costs far less than refusing a match, so the list grows in step with the refusals.
A search then costs a few times the cheaper of the two ways, however many children the caller has.
"""

from contextlib import aclosing

from mcp_resources.catalogue import keyed_children
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.reading import OVERHEAD, Reader
from mcp_resources.core.exceptions import InputRequired, ReadError
from mcp_resources.handlers.context import Call
from mcp_resources.search.contents import items

# The list is started once this many matches, and this share of them, have been refused.
REFUSALS, REFUSED_SHARE = 5, 0.75
# How many children are listed at first, and how many more for each refusal.
FEW_CHILDREN, PER_REFUSAL = 2000, 10


class _Few:
    """Marks a caller whose whole list came at the first asking."""


class OwnChildren:
    """One caller's children under one entry, as far as one search has listed them."""

    def __init__(self, reader: Reader, entry: LiveEntry, call: Call) -> None:
        self._reader, self._entry, self._call = reader, entry, call
        self._found: list[str] = []
        self._after: str | None = None
        self._has_ended = not keyed_children.is_keyed(entry)
        self._marks = reader.budget.cache(_Few)
        self._key = entry.version_id, call.principal.user_id
        self.were_few = self._marks.get(self._key) is not None
        """Whether to list before ranking. Only this hint is kept, so no list is ever stale."""
        self.is_under_way = False
        """Whether the list has been started and is not whole."""
        self.labels = [items.source(entry.id)]
        """The labels of the items that the caller may be able to read."""

    async def advance(self, refused: int, checked: int) -> bool:
        """List as many as these refusals call for. Returns whether ``labels`` has narrowed."""
        is_rare = self.were_few or refused >= max(REFUSALS, REFUSED_SHARE * checked)
        size = FEW_CHILDREN + PER_REFUSAL * refused - len(self._found)
        if self._has_ended or not is_rare or size < FEW_CHILDREN:
            return False
        is_first = not self.is_under_way
        self.were_few, self.is_under_way = False, True
        self._marks.drop(self._key)
        walk = keyed_children.batches(self._reader, self._entry, self._call, self._after, size)
        try:
            async with aclosing(walk):
                batch: list[keyed_children.KeyedChild] = await anext(walk, [])
        except (ReadError, InputRequired):
            self._has_ended = True
            return False
        self._found += (items.label(child.uri) for child in batch)
        if len(batch) == size:
            self._after = batch[-1].key
            return False
        if is_first:
            self._marks.put(self._key, _Few(), OVERHEAD)
        self.labels, self._has_ended, self.is_under_way = self._found, True, False
        return True
