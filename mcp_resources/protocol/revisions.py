"""The protocol's revisions, and which of them has which field."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_META = "io.modelcontextprotocol/"
VERSION_KEY = _META + "protocolVersion"
CAPABILITIES_KEY = _META + "clientCapabilities"
LOG_LEVEL_KEY = _META + "logLevel"
SERVER_INFO_KEY = _META + "serverInfo"
SUBSCRIPTION_KEY = _META + "subscriptionId"

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

# The revision that added each field or kind of content. A name means the same everywhere.
_ADDED = {
    "audio": "2025-03-26",
    "completions": "2025-03-26",
    "_meta": "2025-06-18",
    "lastModified": "2025-06-18",
    "outputSchema": "2025-06-18",
    "resource_link": "2025-06-18",
    "structuredContent": "2025-06-18",
    "title": "2025-06-18",
    "icons": "2025-11-25",
    "websiteUrl": "2025-11-25",
    "extensions": "2026-07-28",
}


@dataclass(frozen=True, slots=True, eq=False)
class Revision:
    """One dated revision of MCP. Names sort by age."""

    name: str
    stateless: bool = False
    batches: bool = False

    def has(self, field: str) -> bool:
        """Whether descriptors and contents have this field."""
        return self.name >= _ADDED.get(field, "")

    def trim(self, descriptor: Mapping[str, Any]) -> dict[str, Any]:
        """A descriptor without the fields that came after this revision."""
        trimmed = {key: value for key, value in descriptor.items() if self.has(key)}
        if "annotations" in trimmed and not self.has("lastModified"):
            trimmed["annotations"] = dict(trimmed["annotations"])
            trimmed["annotations"].pop("lastModified", None)
        return trimmed


LATEST = Revision("2026-07-28", stateless=True)
LATEST_HANDSHAKE = Revision("2025-11-25")
# What a server assumes of an HTTP request that names no revision.
HTTP_DEFAULT = Revision("2025-03-26", batches=True)
REVISIONS = {
    revision.name: revision
    for revision in (
        LATEST,
        LATEST_HANDSHAKE,
        Revision("2025-06-18"),
        HTTP_DEFAULT,
        Revision("2024-11-05"),
    )
}
