"""Index a large entry's text apart from its tags and access, which can then change cheaply.

Every passage holds its item's labels, so changing them rewrites the whole item. A large text is
therefore an item of its own with one fixed label, which a search adds if the caller sees the entry.
"""

from collections.abc import Iterable
from dataclasses import replace

import orjson

from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.core.conf import MIB
from mcp_resources.search import engine
from mcp_resources.search.hits import Searcher

SOURCE = "large entry"
LARGE_BYTES = MIB
APART = "text_is_apart"
"""The key in an entry's ``data`` that says so."""


def is_large(entry: LiveEntry) -> bool:
    """Whether an entry's stored content is indexed apart."""
    return bool(orjson.loads(entry.descriptor).get("size", 0) > LARGE_BYTES)


def split(item: engine.Item, description: str) -> tuple[engine.Item, engine.Item]:
    """A large entry's item without its text, and the text, which is found by the title too."""
    head = replace(item, text="", markup=False, data={**item.data, APART: True})
    return head, replace(item, source=SOURCE, about=description, labels=[_label(item.key)])


def labels(keys: Iterable[str], searcher: Searcher) -> list[str]:
    """The labels of those of these large texts that a search covers."""
    entries = searcher.view().snapshot.entries
    return [_label(key) for key in keys if searcher.covers(entries.get(int(key)))]


def _label(key: str) -> str:
    return f"{SOURCE} {key}"
