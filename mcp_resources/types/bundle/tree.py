"""The files that one version of a bundle serves, as a tree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mcp_resources.core.exceptions import NotFound
from mcp_resources.handlers.bundle_files import Files, Member
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.skills import SKILL_FILE
from mcp_resources.types.files.backends import BackEnd, Item, Kind, join

# About what a file's path, digest and place in the tree take in memory.
_BYTES_PER_FILE = 600


@dataclass(frozen=True)
class Tree(BackEnd):
    """Answers from the manifest, so that only ``read`` does I/O."""

    exact = True

    files: Files
    members: Mapping[str, Member] = field(hash=False)
    """The files that the entry's patterns and its dotfile rule let in, sorted by path."""

    @cached_property
    def folders(self) -> Mapping[str, Mapping[str, Kind]]:
        """The names in each folder, by its path. The top folder's path is empty."""
        found: defaultdict[str, dict[str, Kind]] = defaultdict(dict, {"": {}})
        for path in self.members:
            kind = Kind.FILE
            while path:
                path, _, name = path.rpartition("/")
                if name in found[path]:
                    break
                found[path][name], kind = kind, Kind.FOLDER
        return dict(found)

    def is_in_skill(self, path: str) -> bool:
        """Whether any folder above a file holds a ``SKILL.md``."""
        return any(self.skills_above(path))

    def skills_above(self, path: str) -> Iterator[str]:
        """The path of the ``SKILL.md`` in each folder above a file, since skills can nest."""
        while path:
            path = path.rpartition("/")[0]
            if (found := join(path, SKILL_FILE)) in self.members:
                yield found

    def stat(self, ctx: Context, path: str) -> tuple[int, str]:
        if (member := self.members.get(path)) is None:
            raise NotFound
        return member.size, member.sha256

    def list(self, ctx: Context, path: str) -> Iterator[Item]:
        if path not in self.folders:
            raise NotFound
        for name, kind in self.folders[path].items():
            details = self.stat(ctx, join(path, name)) if kind is Kind.FILE else (None, "")
            yield Item(name, kind, *details)

    def read(self, ctx: Context, path: str, limit: int) -> bytes:
        return self.files.read(path)

    def __sizeof__(self) -> int:
        return _BYTES_PER_FILE * len(self.files.members)
