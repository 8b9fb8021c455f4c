"""What differs between two versions of an entry, field by field and line by line."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from mcp_resources.admin.forms.three_way_merge import MAX_MATCHED_LINES, common_start
from mcp_resources.core import media
from mcp_resources.core.conf import MIB
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import uploads
from mcp_resources.handlers import registry
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.definition import stored_json
from mcp_resources.models import Entry, Version

CONTEXT = 3
MAX_LINES = 2000
MAX_LINE_LENGTH = 5000
MAX_FILE_BYTES = MIB
# Of a bundle's files, this many are compared line by line. The others are only named.
MAX_FILES = 50


class Line(NamedTuple):
    """A line of a diff. Its kind is "same", "removed", "added" or "gap"."""

    kind: str
    text: str


def between(entry: Entry, old: Version | None, new: Version | None) -> dict[str, list[Line]]:
    """The lines of each field that differs. None stands for the draft."""
    return _between(stored_json(entry, old), stored_json(entry, new))


def to_publish(entry: Entry) -> dict[str, list[Line]]:
    """What the draft would change. All of it is new if nothing was published before."""
    old = stored_json(entry, entry.live) if entry.live else {"config": {}}
    return _between(old, stored_json(entry))


def _between(*sides: dict[str, Any]) -> dict[str, list[Line]]:
    old_files, new_files = (Files.within(side["config"]) for side in sides)
    handler = registry.find(sides[1]["type"])
    if handler and handler.fetched_fields and not new_files.reference["count"]:
        # Its files are not removed, but still to be fetched.
        commit = _("The newest, which publishing will fetch")
        sides[1]["config"], new_files = sides[1]["config"] | {"commit": commit}, old_files
    before, after = (dict(_leaves(side)) for side in sides)
    differences = {}
    for field in before | after:
        if before.get(field) == after.get(field):
            continue
        old_lines, new_lines = _lines(before.get(field)), _lines(after.get(field))
        if old_lines != new_lines:
            differences[field] = _shortened(compare(old_lines, new_lines))
    return differences | between_files(old_files, new_files)


def between_files(old: Files, new: Files) -> dict[str, list[Line]]:
    """The lines of each file that was added, changed or removed."""
    if old == new:
        return {}
    added, changed, removed = new.since(old)
    headings = [
        *((path, _("Changed: %s") % path) for path in changed),
        *((path, _("Removed: %s") % path) for path in removed),
        *((path, _("Added: %s") % path) for path in added),
    ]
    differences = {heading: _file_lines(path, old, new) for path, heading in headings[:MAX_FILES]}
    if others := [Line("same", heading) for _path, heading in headings[MAX_FILES:]]:
        differences[_("More files: %d") % len(others)] = _shortened(iter(others))
    return differences


def _file_lines(path: str, old: Files, new: Files) -> list[Line]:
    members = [files.members.get(path) for files in (old, new)]
    sides = [member and _File(member.sha256, member.size) for member in members]
    if all(side is None or side.size <= MAX_FILE_BYTES for side in sides):
        old_lines, new_lines = map(_lines, sides)
        if old_lines != new_lines:
            return _shortened(compare(old_lines, new_lines))
    kinds = zip(("removed", "added"), sides, strict=True)
    return [Line(kind, _described(side._asdict())) for kind, side in kinds if side]


def _described(file: dict[str, Any]) -> str:
    return _("A file of %(size)d bytes, with the SHA-256 %(sha256)s") % file


def _shortened(lines: Iterator[Line]) -> list[Line]:
    shown = list(islice(lines, MAX_LINES))
    return [*shown, Line("gap", _("The rest is not shown."))] if next(lines, None) else shown


class _File(NamedTuple):
    sha256: str
    size: int


def _leaves(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | _File]]:
    for key, item in value.items():
        if prefix == "config." and Files.is_reference(item):
            continue
        if prefix == "config." and isinstance(item, dict) and item.keys() == set(_File._fields):
            yield prefix + key, _described(item)
            if item["size"] <= MAX_FILE_BYTES:
                yield _("%s, as text") % (prefix + key), _File(**item)
        elif key in ("config", "annotations", "cache", "_meta") and not prefix:
            yield from _leaves(item, f"{key}.")
        elif isinstance(item, str):
            yield prefix + key, item
        else:
            yield prefix + key, json.dumps(item, indent=2, ensure_ascii=False, sort_keys=True)


def _lines(value: str | _File | None) -> list[str]:
    if isinstance(value, _File):
        try:
            value = media.decode_text(uploads.load(value.sha256))
        except ReadError as error:
            value = str(error)
    return (value or "").splitlines(keepends=True)


def compare(old: list[str], new: list[str]) -> Iterator[Line]:
    """The lines that differ, with a few of their neighbours."""
    start = max(common_start(old, new) - CONTEXT, 0)
    end = max(common_start(old[start:][::-1], new[start:][::-1]) - CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    groups: Any = [[("replace", 0, len(old), 0, len(new))]]
    if max(len(old), len(new)) <= MAX_MATCHED_LINES:
        groups = SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT)
    for index, group in enumerate(groups):
        if index or start or group[0][1]:
            yield Line("gap", _("Line %d") % (start + group[0][1] + 1))
        for change, old_from, old_to, new_from, new_to in group:
            same = change == "equal"
            yield from _marked("same" if same else "removed", old[old_from:old_to])
            yield from _marked("added", [] if same else new[new_from:new_to])


def _marked(kind: str, lines: list[str]) -> Iterator[Line]:
    for line in lines:
        text = line.rstrip("\n") if kind != "same" else line.rstrip("\r\n")
        cut = "…" if len(text) > MAX_LINE_LENGTH else ""
        yield Line(kind, text[:MAX_LINE_LENGTH].replace("\r", "␍") + cut)
