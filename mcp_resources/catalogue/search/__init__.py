"""Full-text search: keeping entries in the index, finding candidates, and ranking them."""

from typing import Any

from mcp_resources.changes import Kind, Touched, log


def connect_signals() -> None:
    """Have every change to an entry reach the index."""
    log.recorded.connect(_recorded)


def _recorded(touched: Touched, **kwargs: Any) -> None:
    if ids := touched.get(Kind.ENTRY):
        from mcp_resources.catalogue.search import entries  # Too heavy for django.setup().

        entries.note(ids)
