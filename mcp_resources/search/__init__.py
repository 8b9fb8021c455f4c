"""Full-text search: keeping entries in the index, finding candidates, and ranking them."""

from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS
from django.db.models.signals import post_migrate

from mcp_resources.db.changes import Kind, Touched, log


def connect_signals() -> None:
    """Have every change to an entry reach the index."""
    log.recorded.connect(_recorded)
    post_migrate.connect(_migrated, sender=apps.get_app_config("mcp_resources"))


def _recorded(touched: Touched, **kwargs: Any) -> None:
    if ids := touched.get(Kind.ENTRY):
        from mcp_resources.search import entry_indexing  # Too heavy for django.setup().

        entry_indexing.note(ids)


def _migrated(using: str, plan: Any = (), **kwargs: Any) -> None:
    """Index the entries that migrations have noted, so that search is whole after an upgrade."""
    applied = {(step.app_label, step.name) for step, backwards in plan or () if not backwards}
    if using == DEFAULT_DB_ALIAS and applied:
        from django.db.migrations.loader import MigrationLoader

        from mcp_resources.search import entry_indexing

        # Only after the app's last migration do the models fit the tables.
        if applied.issuperset(MigrationLoader(None).graph.leaf_nodes("mcp_resources")):
            entry_indexing.recover()
