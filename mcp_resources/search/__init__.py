"""Full-text search. The rest of the app uses only the names that this module exports."""

from mcp_resources.search.datasources.document_parts import (
    check_document_name,
    data_sources_changed,
    delete_documents,
)
from mcp_resources.search.datasources.problems import data_source_problems
from mcp_resources.search.entry_indexing import entries_changed
from mcp_resources.search.leases import cancel_reservation
from mcp_resources.search.queries import Hit, find
from mcp_resources.search.queue import DATA_SOURCE, ENTRIES, Scheduler, is_busy, work

__all__ = [
    "DATA_SOURCE",
    "ENTRIES",
    "Hit",
    "Scheduler",
    "cancel_reservation",
    "check_document_name",
    "data_source_problems",
    "data_sources_changed",
    "delete_documents",
    "entries_changed",
    "find",
    "is_busy",
    "work",
]
