"""A ``model`` template's rows as search is given them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from mcp_resources.core import conf
from mcp_resources.handlers.content import Searchable
from mcp_resources.handlers.context import ReadContext
from mcp_resources.protocol.converters import spell
from mcp_resources.types import tables
from mcp_resources.types.model.selection import Selection

# With no ``title`` in its config, the first of these that an entry shows names its rows.
USUAL_TITLES = ("title", "name", "headline", "subject")


def children(
    ctx: ReadContext, selection: Selection, only: Mapping[str, dict[str, Any]] | None
) -> Iterator[Searchable]:
    """The caller's resources under the template: all, or at least those in ``only``."""
    rows, paths = selection.listed(ctx), selection.key_paths
    if only is not None:
        variable = selection.unique_key or next(iter(selection.keys))
        texts = (each[variable] for each in only.values() if variable in each)
        rows = selection.having(rows, variable, texts)
    if selection.unique_key is None:
        # Each is a table, whose rows differ by caller, so it is read like any other resource.
        for values in rows.order_by().values_list(*paths).distinct():
            yield selection.child(ctx, list(map(spell, values)))
        return
    names = [column.path for column in selection.columns]
    usual = next((name for name in USUAL_TITLES if name in names), None)
    title = selection.title.path if selection.title else usual
    pages = {} if ctx.indexing else selection.allowed.pages(rows)
    for row in selection.records(rows, None, [*paths, *filter(None, [title])]):
        child = selection.child(ctx, [spell(row[path]) for path in paths], title and row[title])
        text = tables.record(names, [row[name] for name in names])
        is_as_read = not tables.wants_csv(ctx.mime_type)
        fits = len(text.encode()) <= conf.current().MAX_CONTENT_BYTES
        yield replace(child, text=text if is_as_read and fits else None, url=pages.get(row["pk"]))
