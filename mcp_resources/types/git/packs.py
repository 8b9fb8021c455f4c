"""Read the objects in a pack, as gitformat-pack(5) describes it.

A few bytes of a pack can claim gigabytes, so each size is counted before anything is inflated.
Git libraries offer no such limit, and expect a clone on disk.
"""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from django.utils.translation import gettext as _

from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError

COMMIT, TREE, BLOB, TAG, _OFFSET_DELTA, _ID_DELTA = 1, 2, 3, 4, 6, 7
ID_BYTES = 20

_NAMES = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob", TAG: b"tag"}
_HEADER_BYTES = 12
_INFLATE_BYTES = 4096
# About what an empty object takes in memory.
_OBJECT_BYTES = 256


class GitObject(NamedTuple):
    kind: int
    data: bytes

    @property
    def id(self) -> str:
        """The name that git knows it by."""
        header = b"%s %d\0" % (_NAMES[self.kind], len(self.data))
        return hashlib.sha1(header + self.data, usedforsecurity=False).hexdigest()


def unpack(pack: bytes, find_base: Callable[[str], GitObject | None]) -> dict[str, GitObject]:
    """A pack's objects by id. A delta is left out if neither it nor ``find_base`` has its base."""
    try:
        return _Unpacker(pack).objects(find_base)
    except (ValueError, LookupError, zlib.error):
        raise ReadError(_("What the server sent is damaged.")) from None


class _Cursor:
    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data, self.position = memoryview(data), position

    def byte(self) -> int:
        self.position += 1
        return self.data[self.position - 1]

    def take(self, count: int) -> memoryview:
        self.position += count
        return self.data[self.position - count : self.position]

    def groups(self) -> list[int]:
        """The seven-bit groups of one number."""
        found = [self.byte()]
        while found[-1] & 0x80:
            if len(found) == 10:
                raise ValueError
            found.append(self.byte())
        return [each & 0x7F for each in found]

    def size(self) -> int:
        return sum(group << 7 * index for index, group in enumerate(self.groups()))

    def distance(self) -> int:
        distance = -1
        for group in self.groups():
            distance = (distance + 1) << 7 | group
        return distance

    def sparse(self, present: int) -> int:
        """A number, of whose bytes only those with a bit in ``present`` are written."""
        return sum(self.byte() << 8 * index for index in range(4) if present >> index & 1)

    def inflate(self, size: int) -> bytes:
        inflater, data = zlib.decompressobj(), bytearray()
        while not inflater.eof:
            chunk = self.take(min(_INFLATE_BYTES, len(self.data) - self.position))
            data += inflater.decompress(chunk, size + 1 - len(data))
            if not chunk or len(data) > size:
                raise ValueError
        self.position -= len(inflater.unused_data)
        return bytes(data)


class _Unpacker:
    def __init__(self, pack: bytes) -> None:
        self._pack = pack
        self._limit = self._room = conf.current().MAX_UNPACKED_BYTES
        self._found: dict[str, GitObject] = {}
        # By the offset or the id of its base: each delta's own offset, and its instructions.
        self._deltas: defaultdict[int | str, list[tuple[int, bytes]]] = defaultdict(list)

    def objects(self, find_base: Callable[[str], GitObject | None]) -> dict[str, GitObject]:
        if not self._pack.startswith(b"PACK"):
            raise ValueError
        cursor, whole = _Cursor(self._pack, _HEADER_BYTES), []
        for _index in range(int.from_bytes(self._pack[8:_HEADER_BYTES])):
            offset, header = cursor.position, cursor.size()
            kind, size = header >> 4 & 7, header >> 7 << 4 | header & 15
            self._count(size + _OBJECT_BYTES)
            if kind in _NAMES:
                whole.append((offset, GitObject(kind, cursor.inflate(size))))
            elif kind in (_OFFSET_DELTA, _ID_DELTA):
                by_id = kind == _ID_DELTA
                key = cursor.take(ID_BYTES).hex() if by_id else offset - cursor.distance()
                self._deltas[key].append((offset, cursor.inflate(size)))
            else:
                raise ValueError
        self._resolve(whole)
        for key in list(self._deltas):
            if isinstance(key, str) and key in self._deltas and (base := find_base(key)):
                self._resolve([(0, base)])
        return self._found

    def _resolve(self, pending: list[tuple[int, GitObject]]) -> None:
        while pending:
            offset, base = pending.pop()
            self._found[name := base.id] = base
            for own_offset, delta in (*self._deltas.pop(offset, ()), *self._deltas.pop(name, ())):
                pending.append((own_offset, GitObject(base.kind, self._patch(base.data, delta))))

    def _patch(self, base: bytes, delta: bytes) -> bytes:
        cursor, result = _Cursor(delta), bytearray()
        _base_size, size = cursor.size(), cursor.size()
        self._count(size)
        while cursor.position < len(delta):
            if (command := cursor.byte()) & 0x80:
                start = cursor.sparse(command & 15)
                result += base[start : start + (cursor.sparse(command >> 4 & 7) or 0x10000)]
            else:
                result += cursor.take(command)
            if len(result) > size:
                raise ValueError
        return bytes(result)

    def _count(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            message = _("The commit unpacks to more than the limit of %s bytes.")
            raise ReadError(message % f"{self._limit:,}")
