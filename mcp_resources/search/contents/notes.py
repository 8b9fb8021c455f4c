"""Read the URIs that are noted, and store what they hold.

A note is replaced when its URI changes again. A worker stores a result only if the note that it
started from is still there, so a slow one cannot undo the work of a quicker one.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from django.db.models import F

from mcp_resources.core.exceptions import Crash, NotFound, ReadError, TooLarge
from mcp_resources.db import changes
from mcp_resources.extraction.values import Unreadable
from mcp_resources.handlers.content import Child
from mcp_resources.models import ContentIndex, ContentNote
from mcp_resources.search import engine, texts
from mcp_resources.search.contents import items
from mcp_resources.search.contents.back_end import BackEnd

BATCH = 200
# What has been read is stored after this long, or this much text, and the rest stays noted.
BATCH_SECONDS = 2
BATCH_CHARACTERS = 4_000_000


class _Result(NamedTuple):
    """With no item, the index keeps what it has, unless the URI ``is_gone``."""

    item: engine.Prepared | None = None
    error: str = ""
    is_gone: bool = False


def work_off(back_end: BackEnd, *, urgent: bool) -> list[str]:
    """Read and store one batch of an entry's noted URIs, and return those."""
    waiting = ContentNote.objects.filter(index=back_end.entry.id, urgent=urgent, error="")
    noted = {note.uri: note for note in waiting[:BATCH]}
    results: dict[str, _Result] = {}
    end, room = time.monotonic() + BATCH_SECONDS, BATCH_CHARACTERS
    for uri, result in _results(back_end, list(noted)) if noted else ():
        results[uri] = result
        room -= len(result.item.item.text) if result.item else 0
        if room < 0 or (result.item and time.monotonic() > end):
            break
    if results:
        _store(back_end.entry.id, [noted[uri] for uri in results], results)
    return list(results)


def cause(error: ReadError) -> str:
    """Why a back end failed, for an operator."""
    if isinstance(error, Crash):
        return f"{type(error.__cause__).__name__}. {error}"
    return str(error).replace("\0", " ") or "Nothing was found there."


def _results(back_end: BackEnd, uris: list[str]) -> Iterator[tuple[str, _Result]]:
    entry = back_end.entry
    variables = items.variables(entry, uris)
    children = back_end.children(variables)
    stored = engine.stored(items.source(entry.id), children)
    unread = {}
    for uri in uris:
        child, old = children.get(uri), stored.get(uri)
        if child is None:
            yield uri, _Result(is_gone=True)
        elif (text := items.given_text(child)) is not None or texts.has_no_text(child.mime_type):
            yield uri, _of_body(back_end, uri, child, text, old)
        elif old and old.stamp and old.stamp == items.stamp(entry, child):
            yield uri, _Result(error=old.data["error"])
        else:
            unread[uri] = variables[uri]
    for uri, outcome in back_end.read(unread):
        if isinstance(outcome, NotFound):
            yield uri, _Result(is_gone=True)
        elif isinstance(outcome, TooLarge):
            yield uri, _of_body(back_end, uri, children[uri], None, None, cause(outcome))
        elif isinstance(outcome, ReadError):
            yield uri, _Result(error=cause(outcome))  # The next sweep tries it again.
        else:
            yield uri, _of_body(back_end, uri, children[uri], outcome, stored.get(uri))


def _of_body(
    back_end: BackEnd,
    uri: str,
    child: Child,
    body: items.Body,
    old: engine.Item | None,
    error: str = "",
) -> _Result:
    stamp, digest = items.stamp(back_end.entry, child), items.digest(child, body)
    if old and old.data["digest"] == digest:
        restamped = None if old.stamp == stamp else engine.prepare([replace(old, stamp=stamp)])[0]
        return _Result(restamped, old.data["error"])
    try:
        item = items.item(uri, child, body)
    except Unreadable as fault:
        # It can still be found by its name, and is not read again until it changes.
        item, error = items.item(uri, child, None), cause(fault)
    source, data = items.source(back_end.entry.id), {"digest": digest, "error": error}
    item = replace(item, source=source, labels=[source, items.label(uri)], stamp=stamp, data=data)
    return _Result(engine.prepare([item])[0], error)


def _store(entry_id: int, seen: list[ContentNote], results: dict[str, _Result]) -> None:
    with changes.recording():
        rows = ContentNote.objects.filter(pk__in=[note.pk for note in seen])
        locked = set(rows.select_for_update().order_by("key").values_list("pk", "token"))
        ours = [(note, results[note.uri]) for note in seen if (note.pk, note.token) in locked]
        rows.filter(pk__in=[note.pk for note, result in ours if not result.error]).delete()
        for note, result in ours:
            if result.error:
                rows.filter(pk=note.pk).update(error=result.error, urgent=False)
        gone = [note.uri for note, result in ours if result.is_gone]
        changed = [result.item for _, result in ours if result.item]
        if gone or changed:
            ContentIndex.objects.filter(pk=entry_id).update(revision=F("revision") + 1)
            engine.remove(items.source(entry_id), gone)
            engine.put(changed)
