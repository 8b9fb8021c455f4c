"""Entries' contents in the indexing queue: a sweep if one is due, and then each noted URI."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from mcp_resources.catalogue import invocation
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.core import threads
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import changes
from mcp_resources.extraction import extractor
from mcp_resources.models import ContentIndex, ContentNote
from mcp_resources.search import engine
from mcp_resources.search.contents import items, notes, scope
from mcp_resources.search.contents.back_end import BackEnd

logger = logging.getLogger(__name__)

# The longest wait after a failure. Much sooner, and a wrong password locks its account.
RETRY_SECONDS = 300
# A slow sweep is repeated less often, so that it takes at most this share of the time.
MAX_DUTY_CYCLE = 0.05


def due() -> list[int]:
    """The entries that are to be swept, are partly read, or are no longer to be in the index."""
    live = scope.live_versions()
    swept = dict(ContentIndex.objects.values_list("entry_id", "version_id"))
    outdated = {pk for pk in live.keys() | swept.keys() if live.get(pk, 0) != swept.get(pk)}
    waiting = ContentIndex.objects.filter(
        Q(due_at__lte=timezone.now()) | Q(is_reading=True) | ~Q(extracted_with=extractor.stamp())
    )
    return sorted(outdated.union(waiting.values_list("entry_id", flat=True)))


def work(source_id: int) -> Iterator[str]:
    """Bring an entry's content up to date, and yield each URI once it is stored."""
    if (entry := scope.copied_entry(source_id)) is None:
        _forget(source_id)
        return
    prefix = entry.template.prefix if entry.template else entry.key
    back_end = BackEnd(entry)
    # The row comes first, so that whatever changes during the sweep is noted.
    index, _ = ContentIndex.objects.update_or_create(
        entry_id=entry.id, defaults={"prefix": prefix, "type": back_end.handler.type}
    )
    if index.extracted_with != (stamp := extractor.stamp()):
        index.extracted_with, index.due_at, index.is_reading = stamp, timezone.now(), False
        index.save(update_fields=["extracted_with", "due_at", "is_reading"])
    with failures_recorded(entry):
        back_end.load()
        is_due = index.due_at is not None and index.due_at <= timezone.now()
        if index.version_id != entry.version_id or (is_due and not index.is_reading):
            _sweep(back_end, index)
        while done := notes.work_off(back_end, urgent=False):
            yield from done
        _row(entry).filter(is_reading=True).update(is_reading=False, is_complete=True)
        if index.notes.exists():  # Static content is swept again only to retry what failed.
            _row(entry).filter(due_at=None).update(due_at=_in(RETRY_SECONDS))


def request_sweep() -> None:
    """Have every back end looked at now, whatever its interval."""
    ContentIndex.objects.update(due_at=timezone.now())


@contextmanager
def failures_recorded(entry: LiveEntry) -> Iterator[None]:
    """If the back end fails as a whole, store why, and leave its work to a later sweep."""
    try:
        yield
    except threads.DATABASE_ERRORS:
        raise
    except Exception as error:
        # Unless it is stored like any failure, the work is due again at once, for ever.
        cause = notes.cause(error if isinstance(error, ReadError) else invocation.crash(error))
        logger.warning("The content of %s was not indexed: %s", entry.key, cause)
        wait = min(RETRY_SECONDS, entry.handler.index_interval if entry.handler else 0)
        with changes.writing():
            ContentNote.objects.filter(index=entry.id, error="").delete()
            _row(entry).update(
                error=cause,
                version_id=entry.version_id,
                is_reading=False,
                due_at=_in(wait),
            )


def _sweep(back_end: BackEnd, index: ContentIndex) -> None:
    """Note each child that is new, changed or gone."""
    entry, handler, started = back_end.entry, back_end.handler, time.monotonic()
    found, known = back_end.stamps(), engine.stamps(items.source(entry.id))
    failed = index.notes.exclude(error="").values_list("uri", flat=True)
    gone = (known.keys() | set(failed)) - found.keys()
    changed = [uri for uri, stamp in found.items() if not stamp or stamp != known.get(uri)]
    wait = max(handler.index_interval, (time.monotonic() - started) / MAX_DUTY_CYCLE)
    with changes.writing():
        ContentNote.add(entry.id, [*changed, *gone], urgent=False)
        _row(entry).update(
            version_id=entry.version_id,
            swept_at=timezone.now(),
            error="",
            is_reading=True,
            is_complete=F("is_complete") if index.version_id == entry.version_id else False,
        )
        # A request during the sweep has moved this time, and brings another.
        _row(entry).filter(due_at=index.due_at).update(due_at=None if handler.static else _in(wait))


def _forget(entry_id: int) -> None:
    with changes.recording():
        ContentIndex.objects.filter(pk=entry_id).delete()
        engine.remove(items.source(entry_id))


def _in(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def _row(entry: LiveEntry) -> QuerySet[ContentIndex]:
    return ContentIndex.objects.filter(pk=entry.id)
