"""A config's field that holds a whole folder of files.

The config stores one digest: that of a root manifest, which names pages, which name each path with
its digest. A path's page follows from its hash, so changing one file of many thousands writes
one page and the root, and the versions share the rest.
"""

import base64
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import orjson
from pydantic_core import core_schema

from mcp_resources.core import front_matter
from mcp_resources.db import manifests, uploads
from mcp_resources.db.batching import batches, batches_by_size
from mcp_resources.handlers.config_fields import PORTABLE, STORED, File

# Stored digests depend on this number.
_FILES_PER_PAGE = 128
_READ_BYTES = 4 * 2**20


class Member(NamedTuple):
    """A file in a manifest. A Markdown file's front matter gives its title and description."""

    sha256: str
    size: int
    title: str | None = None
    description: str | None = None


class Difference(NamedTuple):
    """The paths that differ between two sets of files, each list sorted."""

    added: list[str]
    changed: list[str]
    removed: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Files:
    """Files by path: base64 in a catalogue file and the API, and a digest in the database.

    ``Files()`` is empty, and ``replace`` makes others. A stored one loads its paths on first use.
    """

    _reference: Mapping[str, Any] | None = None
    _members: Mapping[str, Member] = field(default_factory=dict)
    _pending: Mapping[str, File] = field(default_factory=dict)

    @classmethod
    def stored(cls, reference: Mapping[str, Any]) -> "Files":
        """The files that a stored config refers to. It makes no query."""
        return cls({key: reference[key] for key in ("sha256", "size", "count")})

    @classmethod
    def within(cls, config: Mapping[str, Any]) -> "Files":
        """The files in the stored config of a draft or a version, which may have none."""
        return next((cls.stored(each) for each in config.values() if cls.is_reference(each)), cls())

    @staticmethod
    def is_reference(value: Any) -> bool:
        """Whether a value in a stored config refers to files."""
        return isinstance(value, dict) and value.keys() == {"sha256", "size", "count"}

    @cached_property
    def members(self) -> Mapping[str, Member]:
        """Each file by its path, sorted. No file's content is read."""
        found = self._members
        if self._reference is not None:
            pages = uploads.in_database(orjson.loads(uploads.load(self.sha256))).values()
            found = {row[0]: Member(*row[1:]) for page in pages for row in orjson.loads(page)}
        return {path: found[path] for path in sorted(found)}

    @cached_property
    def reference(self) -> Mapping[str, Any]:
        """What a stored config holds: the ``sha256`` of the root, and the total size and count."""
        return self._reference or {
            "sha256": uploads.digest(self._manifests[-1].data),
            "size": sum(member.size for member in self._members.values()),
            "count": len(self._members),
        }

    @property
    def sha256(self) -> str:
        """Equal for two sets that have the same content at the same paths."""
        return str(self.reference["sha256"])

    @property
    def is_stored(self) -> bool:
        """Whether these came from our own tables, so that saving need not store them."""
        return self._reference is not None

    def replace(
        self, put: Mapping[str, bytes | File | Member] = {}, remove: Iterable[str] = ()
    ) -> "Files":
        """These files without the paths in ``remove``, and with those in ``put``.

        A ``Member`` stands for content that is stored already.
        """
        members, pending = dict(self.members), dict(self._pending)
        for path in remove:
            members.pop(path, None)
        for path, given in put.items():
            if isinstance(given, Member):
                members[path] = given
                continue
            file = File.from_bytes(given) if isinstance(given, bytes) else given
            pending[file.sha256] = file
            if path not in members or members[path].sha256 != file.sha256:
                summary = front_matter.file_summary(path, file.read())
                members[path] = Member(file.sha256, file.size, *summary)
        used = {member.sha256 for member in members.values()}
        return Files(None, members, {key: file for key, file in pending.items() if key in used})

    def since(self, old: "Files") -> Difference:
        """What has changed since an earlier set of files."""
        before, after = old.members, self.members
        return Difference(
            [path for path in after if path not in before],
            [p for p in after if p in before and before[p].sha256 != after[p].sha256],
            [path for path in before if path not in after],
        )

    def read(self, path: str) -> bytes:
        """A file's bytes. It may make a query."""
        sha256 = self.members[path].sha256
        return self._pending[sha256].read() if sha256 in self._pending else uploads.load(sha256)

    def read_many(self, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Each of these paths with its bytes, in few queries and little memory."""
        for group in batches_by_size(paths, lambda path: self.members[path].size, _READ_BYTES):
            for batch in batches(group):
                held = uploads.in_database([self.members[path].sha256 for path in batch])
                for path in batch:
                    data = held.get(self.members[path].sha256)
                    yield path, self.read(path) if data is None else data

    def portable(self) -> dict[str, str]:
        """Each path with its content in base64."""
        contents = self.read_many(self.members)
        return {path: base64.b64encode(data).decode() for path, data in contents}

    def store(self) -> None:
        """Keep the new files and the manifests. Call it in the transaction that refers to them."""
        if not self.is_stored:
            uploads.store(file.read() for file in self._pending.values())
            manifests.store(self._manifests)

    @cached_property
    def _manifests(self) -> list[manifests.Manifest]:
        """The pages, and last the root."""
        count = 1 << (len(self.members) // _FILES_PER_PAGE).bit_length()
        rows = defaultdict(list)
        for path, member in self.members.items():
            rows[zlib.crc32(path.encode()) % count].append((path, *member))
        pages = [
            manifests.Manifest(orjson.dumps(page), {row[1] for row in page})
            for page in rows.values()
        ]
        digests = sorted(uploads.digest(page.data) for page in pages)
        return [*pages, manifests.Manifest(orjson.dumps(digests), digests)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Files) and self.sha256 == other.sha256

    def __hash__(self) -> int:
        return hash(self.sha256)

    def __repr__(self) -> str:
        return f"<Files {self.sha256}>"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        by_path = core_schema.dict_schema(core_schema.str_schema(), handler.generate_schema(File))
        return core_schema.with_info_wrap_validator_function(
            cls._validate,
            by_path,
            serialization=core_schema.plain_serializer_function_ser_schema(
                cls._serialise, info_arg=True
            ),
        )

    @classmethod
    def _validate(cls, value: Any, by_path: Any, info: core_schema.ValidationInfo) -> "Files":
        if info.context == STORED and cls.is_reference(value):
            return cls.stored(value)
        return value if isinstance(value, cls) else cls().replace(by_path(value))

    def _serialise(self, info: core_schema.SerializationInfo) -> Any:
        return self.portable() if info.context == PORTABLE else dict(self.reference)
