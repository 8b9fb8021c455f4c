"""The change log, through which every process learns what the others did.

Each change raises one counter and appends what it touched. Row ids would not do, because
PostgreSQL commits them out of order; the counter's row lock puts commits in order.
"""

from mcp_resources.db.changes.log import Kind, Touched, append_on_commit, recording
from mcp_resources.db.vendors import writing

__all__ = ["Kind", "Touched", "append_on_commit", "recording", "writing"]
