"""Append to the change log, and read what is new in it."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from typing import Any, NamedTuple

from django.db import transaction
from django.dispatch import Signal

from mcp_resources.db.changes import wake
from mcp_resources.db.vendors import writing
from mcp_resources.models import Change, Generation

# A process that is further behind than this reloads everything.
KEPT_CHANGES = 4096


class Kind(StrEnum):
    """What a change can touch."""

    ENTRY = "entry"  # by primary key
    COLLECTION = "collection"  # by primary key
    USER = "user"  # by primary key as text, or EVERYONE: their credentials are checked again
    URI = "uri"  # normalised: its content changed
    BACK_END = "back end"  # by type name: all that is cached for the type is outdated
    SEARCH = "search"  # by primary key: an item of the search index
    SESSION = "session"  # by id: it has new records


EVERYONE = "*"

Touched = defaultdict[str, set[Any]]

recorded = Signal()
"""Sent with ``touched`` at the end of a recording, inside its transaction."""

_recording: ContextVar[Touched | None] = ContextVar("recording", default=None)


class Position(NamedTuple):
    """A position in the log. The stamp detects a database that was restored from a backup."""

    generation: int = 0
    stamp: str = ""


@contextmanager
def recording() -> Iterator[Touched]:
    """A transaction that appends what it touched as its last write. Nested ones append once.

    The counter is a lock on the whole site, so validate and make trial reads before this.
    """
    outer = _recording.get()
    touched: Touched = defaultdict(set) if outer is None else outer
    with writing():
        token = _recording.set(touched)
        try:
            yield touched
            if outer is None and any(touched.values()):
                recorded.send(None, touched=touched)
                _append(touched)
        finally:
            # Before the commit, whose hooks may make changes that need recordings of their own.
            _recording.reset(token)


def append_on_commit(kind: Kind, keys: Iterable[Any], using: str | None = None) -> None:
    """Append after the site's transaction commits, so that it never holds the counter's lock."""
    changed = set(keys)

    def append() -> None:
        touched: Touched = defaultdict(set, {kind: changed})
        with writing():
            recorded.send(None, touched=touched)
            _append(touched)

    if changed:
        transaction.on_commit(append, using=using, robust=True)


def _append(touched: Touched) -> None:
    counter, _ = Generation.objects.select_for_update().get_or_create(pk=1)
    generation = counter.value + 1
    Generation.objects.filter(pk=1).update(value=generation, stamp=secrets.token_hex(8))
    Change.objects.create(
        generation=generation,
        previous_stamp=counter.stamp,
        touched={kind: list(keys) for kind, keys in touched.items() if keys},
    )
    if generation % 256 == 0:
        Change.objects.filter(generation__lte=generation - KEPT_CHANGES).delete()
    transaction.on_commit(wake.announce)


def head() -> Position:
    """The newest position in the log."""
    return Position(*next(iter(Generation.objects.values_list("value", "stamp")), ()))


def between(old: Position, new: Position) -> Touched | None:
    """What was touched after ``old``, or None if the log has a gap or was rewound."""
    rows = Change.objects.filter(generation__gt=old.generation, generation__lte=new.generation)
    changes = list(rows.order_by("generation"))
    if len(changes) != new.generation - old.generation:
        return None
    if (changes[0].previous_stamp if changes else new.stamp) != old.stamp:
        return None
    touched: Touched = defaultdict(set)
    for change in changes:
        for kind, keys in change.touched.items():
            touched[kind].update(keys)
    return touched
