"""Merge two people's changes to one list of lines or items.

The common ancestor is known only by the fingerprints of its parts, which a form can carry. That is
enough, since any part of it that survives the merge is in both new lists.
"""

import base64
import hashlib
import json
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Any, NamedTuple

# Matching takes quadratic time at worst. A longer change counts as one replacement.
MAX_MATCHED_LINES = 5000


class _Edit(NamedTuple):
    start: int
    end: int
    lines: Sequence[str]

    def overlaps(self, other: "_Edit") -> bool:
        # Two insertions at one place have no right order.
        return self[:2] == other[:2] or (self.start < other.end and other.start < self.end)


def fingerprint(value: Any) -> str:
    """A short hash of a JSON value."""
    return base64.b64encode(hashlib.sha256(json.dumps(value).encode()).digest()[:9]).decode()


def merge_items(base: Sequence[str], mine: Sequence[Any], theirs: Sequence[Any]) -> list[Any]:
    """Keep what either added, and drop what either removed."""
    old = set(base)
    my, their = ({fingerprint(item): item for item in items} for items in (mine, theirs))
    kept = (my.keys() & their.keys()) | ((my.keys() | their.keys()) - old)
    return [item for key, item in (my | their).items() if key in kept]


def merge_lines(
    base: Sequence[str], mine: Sequence[str], theirs: Sequence[str]
) -> tuple[list[str], bool]:
    """The lines with both sets of edits, and whether any overlapped. There, mine are kept."""
    my = _edits(base, mine)
    their = [edit for edit in _edits(base, theirs) if edit not in my]
    apart = [edit for edit in their if not any(map(edit.overlaps, my))]
    known = {fingerprint(line): line for line in mine}
    lines, position = list[str](), 0
    for edit in sorted([*my, *apart, _Edit(len(base), len(base) + 1, [])]):
        lines += [*(known[key] for key in base[position : edit.start]), *edit.lines]
        position = edit.end
    return lines, len(apart) < len(their)


def common_start(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines two lists share before the first that differs."""
    return sum(takewhile(bool, map(eq, old, new)))


def _edits(base: Sequence[str], lines: Sequence[str]) -> list[_Edit]:
    keys = [fingerprint(line) for line in lines]
    start = common_start(base, keys)
    end = common_start(base[start:][::-1], keys[start:][::-1])
    old, new = base[start : len(base) - end], keys[start : len(keys) - end]
    changes: Any = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= MAX_MATCHED_LINES:
        changes = SequenceMatcher(None, old, new).get_opcodes()
    return [
        _Edit(start + old_from, start + old_to, lines[start + new_from : start + new_to])
        for change, old_from, old_to, new_from, new_to in changes
        if change != "equal"
    ]
