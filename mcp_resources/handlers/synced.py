"""The base of a type whose files are fetched from a repository, and then kept as a bundle's are."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.bundle_files import Files


@dataclass(frozen=True)
class Fetched:
    """A commit's files, and the reason for each path that was left out.

    ``inventory`` is given back to the next fetch, which then need not get everything again.
    """

    commit: str
    message: str
    files: Files
    skipped: Mapping[str, str]
    inventory: bytes


class SyncedHandler(ResourceHandler):
    """Its config has ``files``, ``commit``, ``commit_message`` and ``on_new_commit``."""

    fetched_fields = ("files", "commit", "commitMessage")

    def head(self, config: Any) -> str:
        """The newest commit. Raises ``ReadError``."""
        raise NotImplementedError

    def fetch(self, config: Any, inventory: bytes = b"", stored: Iterable[Files] = ()) -> Fetched:
        """The newest commit's files, of which ``stored`` may have some. Raises ``ReadError``."""
        raise NotImplementedError

    def keeps_files(self, old: Any, new: Any) -> bool:
        """Whether the files that were fetched for one config are right for another."""
        raise NotImplementedError
