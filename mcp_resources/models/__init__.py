"""Tables and their constraints. Change them through ``mcp_resources.actions``."""

from mcp_resources.models.access_control import DeclaredAccess, DeclaredGroup
from mcp_resources.models.audit import Audit, Tombstone
from mcp_resources.models.collections import Collection
from mcp_resources.models.connections import Connection
from mcp_resources.models.content_index import ContentIndex, ContentNote
from mcp_resources.models.datasources import DataSource, Document, Part, SkippedFile
from mcp_resources.models.entries import (
    DeferredEdit,
    Entry,
    Event,
    Resource,
    ResourceTemplate,
    ScheduledVersion,
    Tag,
    Upload,
    Version,
)
from mcp_resources.models.manifests import ManifestLink
from mcp_resources.models.search import IndexLease, Unindexed
from mcp_resources.models.search_index import SearchItem, SearchModelFailure, SearchPassage
from mcp_resources.models.server_state import CallRecord, Change, Generation, SessionRecord, Usage
from mcp_resources.models.syncing import SyncState
from mcp_resources.models.tokens import Ticket, Token

__all__ = [
    "Audit",
    "CallRecord",
    "Change",
    "Collection",
    "Connection",
    "ContentIndex",
    "ContentNote",
    "DataSource",
    "DeclaredAccess",
    "DeclaredGroup",
    "DeferredEdit",
    "Document",
    "Entry",
    "Event",
    "Generation",
    "IndexLease",
    "ManifestLink",
    "Part",
    "Resource",
    "ResourceTemplate",
    "ScheduledVersion",
    "SearchItem",
    "SearchModelFailure",
    "SearchPassage",
    "SessionRecord",
    "SkippedFile",
    "SyncState",
    "Tag",
    "Ticket",
    "Token",
    "Tombstone",
    "Unindexed",
    "Upload",
    "Usage",
    "Version",
]
