"""Start-up: connect signals and import each app's ``mcp_handlers``."""

import sys
from contextlib import redirect_stdout
from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

# This reserves the built-in types' names before any app can register a type of its own.
from mcp_resources import types  # noqa: F401


class McpResourcesConfig(AppConfig):
    name = "mcp_resources"
    verbose_name = _("MCP catalogue")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from mcp_resources import checks  # noqa: F401
        from mcp_resources.auth import revocation
        from mcp_resources.db.changes import log
        from mcp_resources.indexing import notes
        from mcp_resources.types.model import row_changes

        revocation.connect_signals()
        row_changes.connect_signals()
        log.recorded.connect(_index_changed_entries)
        log.recorded.connect(notes.contents_changed)
        post_migrate.connect(_index_migrated_entries, sender=self)
        post_migrate.connect(_publish_functions, sender=self)
        # Standard output is the protocol of mcp_stdio, and the result of other commands.
        with redirect_stdout(sys.stderr):
            autodiscover_modules("mcp_handlers")


def _index_changed_entries(touched: Any, **kwargs: Any) -> None:
    from mcp_resources.db.changes import Kind

    if ids := touched.get(Kind.ENTRY):
        from mcp_resources import search  # It is too slow to import during django.setup().

        search.entries_changed(ids)


def _index_migrated_entries(using: str, plan: Any = (), **kwargs: Any) -> None:
    """Index the entries that migrations have noted, so that search is complete after an upgrade."""
    if using == DEFAULT_DB_ALIAS and plan and _is_migrated():
        from mcp_resources import search

        list(search.work(search.ENTRIES, 0))
        search.index_missing()


def _publish_functions(using: str, verbosity: int = 1, stdout: Any = None, **kwargs: Any) -> None:
    from mcp_resources.handlers.decorators import prompts, resources, tools

    is_declared = resources.registered or tools.registered or prompts.registered
    if using == DEFAULT_DB_ALIAS and is_declared and _is_migrated():
        from mcp_resources.actions.entries import function_sync

        for line in function_sync.sync():
            if verbosity:
                (stdout or sys.stdout).write(f"  {line}\n")


def _is_migrated() -> bool:
    """False after ``migrate auth`` on a new database, and after a migration backwards."""
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes(McpResourcesConfig.name))
