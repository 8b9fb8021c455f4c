"""Write the audit trail, and note which searches led to a read."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connection, transaction

from mcp_resources.db.batching import batches
from mcp_resources.models import Audit

MAX_NAME, MAX_QUERY, MAX_URI = 255, 500, 2000
FOLLOW_UP = timedelta(minutes=10)
"""How long after a search a read of one of its results counts as that search's."""


class Activity(NamedTuple):
    """What makes two reads or searches identical. ``subject`` is the URI or the query."""

    minute: float
    username: str
    credential: str
    client: str
    address: str | None
    collection: str | None
    action: str
    outcome: str
    subject: str
    version_id: int | None


@dataclass(slots=True)
class Tally:
    """How often an activity took place, when, and what it reached."""

    first: float
    last: float
    count: int = 1
    entry_id: int | None = None
    source_id: int | None = None
    version: str = ""
    results: Sequence[str | int] = ()
    """A search's URIs. A template is given by its entry's id."""


Pending = dict[tuple[Any, ...], Tally]
"""Tallies by the fields of an ``Activity``, as a plain tuple, which is far cheaper to make."""

_TABLE = Audit._meta.db_table
_COLUMNS = (
    *("key", "at", "last_at", "count", "username", "credential", "client", "address"),
    *("collection", "action", "outcome", "uri", "uri_key", "entry_id", "source_id", "version"),
    *("query", "unread_results"),
)
# The ORM's upsert can only replace a value, and several processes add to the same row.
_ADD = f"""
    INSERT INTO {_TABLE} ({", ".join(f'"{column}"' for column in _COLUMNS)})
    VALUES ({", ".join(["%s"] * len(_COLUMNS))})
    ON CONFLICT ("key") DO UPDATE SET
        "count" = {_TABLE}."count" + excluded."count",
        last_at = CASE WHEN excluded.last_at > {_TABLE}.last_at
            THEN excluded.last_at ELSE {_TABLE}.last_at END
"""


def write(pending: Pending) -> None:
    """Add tallies to the trail. Each leaves ``pending`` once it is saved, so a retry is safe."""
    since = _moment(min(tally.first for tally in pending.values()))
    usernames = {Activity._make(fields).username for fields in pending}
    adapt = connection.ops.adapt_datetimefield_value
    rows = [(_row(Activity._make(key), tally, adapt), key) for key, tally in pending.items()]
    # In order, so that two processes cannot deadlock.
    rows.sort(key=lambda each: each[0][0])
    for batch in batches(rows):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(_ADD, [row for row, _key in batch])
        for _row_values, key in batch:
            del pending[key]
    # After the commit: of two processes that hold a search and its read, one then sees both.
    for names in batches(usernames):
        _settle_searches(names, since)


def _row(activity: Activity, tally: Tally, adapt: Any) -> tuple[Any, ...]:
    is_search = activity.action == "search"
    digest = hashlib.sha256(repr(activity).encode()).hexdigest()
    names = (activity.username, activity.credential, activity.client, activity.address)
    return (
        # The minute comes first, so that new keys land together in the index.
        f"{int(activity.minute):08x}{digest[:24]}",
        adapt(_moment(tally.first)),
        adapt(_moment(tally.last)),
        tally.count,
        *[_storable(name or "", MAX_NAME) for name in (*names, activity.collection)],
        activity.action,
        activity.outcome,
        "" if is_search else _storable(activity.subject, MAX_URI),
        "" if is_search else Audit.key_of(activity.subject),
        tally.entry_id,
        tally.source_id,
        tally.version[:MAX_NAME],
        _storable(" ".join(activity.subject.split()), MAX_QUERY) if is_search else "",
        " ".join(Audit.key_of(r) if isinstance(r, str) else str(r) for r in tally.results),
    )


def _storable(text: str, longest: int) -> str:
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return text.replace("\x00", "\N{REPLACEMENT CHARACTER}")


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC if settings.USE_TZ else None)


def _settle_searches(usernames: Iterable[str], since: datetime) -> None:
    """Clear the results of these users' recent searches, if they have now read one."""
    recent = Audit.objects.filter(username__in=usernames)
    searches = recent.filter(at__gte=since - FOLLOW_UP, action=Audit.Action.SEARCH)
    waiting = defaultdict(list)
    for pk, at, results, *who in searches.exclude(unread_results="").values_list(
        "pk", "at", "unread_results", "username", "address"
    ):
        for result in results.split():
            waiting[_caller(*who), result].append((pk, at))
    if not waiting:
        return
    reads = recent.filter(at__gte=since - timedelta(minutes=1), outcome=Audit.Outcome.OK)
    followed = {
        pk
        for last_at, uri_key, entry_id, *who in reads.values_list(
            "last_at", "uri_key", "entry_id", "username", "address"
        )
        for result in (uri_key, str(entry_id))
        for pk, at in waiting.get((_caller(*who), result), ())
        if at <= last_at <= at + FOLLOW_UP
    }
    for batch in batches(sorted(followed)):
        Audit.objects.filter(pk__in=batch).update(unread_results="")


def _caller(username: str, address: str) -> tuple[str, str]:
    """Anonymous callers differ by address. A user's host may call from several."""
    return username, "" if username else address
