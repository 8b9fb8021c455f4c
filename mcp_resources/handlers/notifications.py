"""How a site says that a resource's content has changed."""

from mcp_resources.db.changes import Kind, append_on_commit
from mcp_resources.protocol import uris


def notify_updated(*uri: str, using: str | None = None) -> None:
    """Drop these URIs' cached content and tell their subscribers, on every process.

    Call it from any process. It takes effect when the transaction on ``using`` commits.
    """
    append_on_commit(Kind.URI, map(uris.normalise, uri), using)
