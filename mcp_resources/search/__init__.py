"""Full-text search. The rest of the app uses only the names that this module exports."""

from mcp_resources.search.contents.content_hits import citation
from mcp_resources.search.contents.report import content_states
from mcp_resources.search.datasources.document_parts import (
    check_document_name,
    data_sources_changed,
    delete_documents,
    index_missing,
)
from mcp_resources.search.datasources.problems import data_source_problems
from mcp_resources.search.engine import status as index_status
from mcp_resources.search.hits import Hit, Searcher
from mcp_resources.search.leases import cancel_reservation
from mcp_resources.search.queries import describe, find
from mcp_resources.search.queue import DATA_SOURCE, ENTRIES, is_busy, work
from mcp_resources.search.reindexing import reindex
from mcp_resources.search.scheduler import Scheduler
from mcp_resources.search.stored_content import entries_changed, finish_stored

__all__ = [
    "DATA_SOURCE",
    "ENTRIES",
    "Hit",
    "Scheduler",
    "Searcher",
    "cancel_reservation",
    "check_document_name",
    "citation",
    "content_states",
    "data_source_problems",
    "data_sources_changed",
    "delete_documents",
    "describe",
    "entries_changed",
    "find",
    "finish_stored",
    "index_missing",
    "index_status",
    "is_busy",
    "reindex",
    "work",
]
