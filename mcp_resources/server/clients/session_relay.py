"""Carry what a handshake client posts to one process to the one that holds its stream.

Subscriptions, answers and cancellations are rows with an expiry, announced in the change log.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from enum import StrEnum
from typing import Any

import orjson
from django.db.models import QuerySet
from django.utils import timezone

from mcp_resources.core import conf, threads
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import changes
from mcp_resources.db.batching import batches
from mcp_resources.db.changes.follower import Follower
from mcp_resources.models import SessionRecord
from mcp_resources.protocol.digests import json_digest
from mcp_resources.protocol.jsonrpc import Message, RequestId
from mcp_resources.server.background import BackgroundTasks
from mcp_resources.server.clients.connection_limits import UseCounter
from mcp_resources.server.subscriptions.listeners import Listener, too_many
from mcp_resources.server.subscriptions.watches import Watch

# How long a session's subscriptions outlast its stream. An open stream renews them.
LONG_LIFETIME = timedelta(days=1)
SHORT_LIFETIME = timedelta(minutes=1)
RENEW_SECONDS = 3600


class Kind(StrEnum):
    """What a record holds."""

    SUBSCRIPTION = "subscription"
    LOG_LEVEL = "log level"
    STREAM = "stream"
    ANSWER = "answer"
    CANCELLATION = "cancellation"


_SHORT_LIVED_KINDS = (Kind.ANSWER, Kind.CANCELLATION)

Records = dict[str, defaultdict[str, list[Any]]]
"""For each session, the values of each kind."""


class Relay:
    """The streams, requests and questions of HTTP sessions that this process holds."""

    def __init__(self, follower: Follower[Any], tasks: BackgroundTasks) -> None:
        self._follower = follower
        self._tasks = tasks
        self.requests: dict[tuple[str, RequestId | None], asyncio.Task[Any]] = {}
        self.questions: dict[tuple[str, RequestId], asyncio.Future[Message]] = {}
        self.streams: dict[str, tuple[Listener, int]] = {}
        self.followed = UseCounter[str]()
        """The sessions whose records this process loads whenever they change."""
        self._renewed = time.monotonic()

    async def stream(self, session: str, listener: Listener) -> None:
        """Make a listener the session's one stream, with the subscriptions that it has."""
        if session in self.streams:
            self.streams[session][0].close()
        opened = time.time_ns()
        self.streams[session] = (listener, opened)
        if await threads.query(_claim, session, opened, pool_name="sessions"):
            await self._follower.catch_up()

    def remove_stream(self, session: str, listener: Listener) -> None:
        """Forget a stream that has ended."""
        if session in self.streams and self.streams[session][0] is listener:
            del self.streams[session]

    async def put(self, session: str, kind: Kind, key: RequestId, value: Any) -> None:
        """Store a record, or with None remove it, and tell the other processes."""
        await threads.query(_put, session, kind, key, value, pool_name="sessions")

    async def log_level(self, session: str) -> str | None:
        """The level that a session has set."""
        levels = (await threads.query(_records, [session], pool_name="sessions"))[session][
            Kind.LOG_LEVEL
        ]
        return levels[0] if levels else None

    def cancel(self, session: str, id: RequestId) -> bool:
        """Cancel a request, if this process has it."""
        task = self.requests.get((session, id))
        return task is not None and task.cancel()

    def answer(self, session: str, response: Message) -> bool:
        """Pass a response on, if this process asked the question."""
        question = self.questions.get((session, response["id"]))
        if question is not None and not question.done():
            question.set_result(response)
        return question is not None

    def load(self, touched: changes.Touched | None) -> Records:
        """The records of the changed sessions that this process follows. Runs on a thread."""
        followed = set(self.followed.copy())
        return _records(
            list(followed if touched is None else followed & touched[changes.Kind.SESSION])
        )

    def apply(self, records: Records) -> None:
        """Act on the records that ``load`` found."""
        for session, values in records.items():
            for id in values[Kind.CANCELLATION]:
                self.cancel(session, id)
            for response in values[Kind.ANSWER]:
                self.answer(session, response)
            if session in self.streams:
                listener, opened = self.streams[session]
                # Each message goes to one stream only, so the newest takes over.
                if any(other > opened for other in values[Kind.STREAM]):
                    listener.close()
                elif not listener.ended.is_set():
                    self._follow(listener, set(values[Kind.SUBSCRIPTION]))

    async def renew(self) -> None:
        """Keep the records of open streams alive."""
        if time.monotonic() - self._renewed >= RENEW_SECONDS:
            await threads.query(_extend, list(self.streams), pool_name="sessions")
            self._renewed = time.monotonic()

    def _follow(self, listener: Listener, uris: set[str]) -> None:
        for uri in listener.watches.keys() - uris:
            listener.unsubscribe(uri)
        for uri in uris - listener.watches.keys():
            self._tasks.spawn(_confirm(listener.watch(uri)))


async def _confirm(watch: Watch) -> None:
    # The client has had its reply. A refused watch stays silent until its entry changes.
    with suppress(ReadError, *threads.DATABASE_ERRORS):
        await watch.confirm()


def _rows(sessions: list[str]) -> Iterator[QuerySet[SessionRecord]]:
    for batch in batches(sessions):
        yield SessionRecord.objects.filter(session__in=batch, expires_at__gt=timezone.now())


def _records(sessions: list[str]) -> Records:
    records: Records = {session: defaultdict(list) for session in sessions}
    for rows in _rows(sessions):
        for session, kind, value in rows.values_list("session", "kind", "value"):
            records[session][kind].append(orjson.loads(value))
    return records


def _put(session: str, kind: Kind, key: RequestId, value: Any) -> None:
    limit = conf.current().MAX_SUBSCRIPTIONS
    with changes.recording() as touched:
        if value is None:
            SessionRecord.objects.filter(session=session, kind=kind, key=json_digest(key)).delete()
        else:
            _store(session, kind, key, value)
            if next(_rows([session])).filter(kind=kind).count() > limit:
                raise too_many(limit)
        if kind != Kind.LOG_LEVEL:
            touched[changes.Kind.SESSION].add(session)


def _claim(session: str, opened: int) -> bool:
    """Record a stream, and log a change only if the session has earlier records."""
    with changes.recording() as touched:
        if has_records := next(_rows([session])).exists():
            _extend([session])
            touched[changes.Kind.SESSION].add(session)
        _store(session, Kind.STREAM, "", opened)
    return has_records


def _store(session: str, kind: Kind, key: RequestId, value: Any) -> None:
    record = SessionRecord(
        session=session,
        kind=kind,
        key=json_digest(key),
        value=orjson.dumps(value).decode(),
        expires_at=timezone.now()
        + (SHORT_LIFETIME if kind in _SHORT_LIVED_KINDS else LONG_LIFETIME),
    )
    SessionRecord.objects.bulk_create(
        [record],
        update_conflicts=True,
        unique_fields=["session", "kind", "key"],
        update_fields=["value", "expires_at"],
    )


def _extend(sessions: list[str]) -> None:
    for rows in _rows(sessions):
        rows.exclude(kind__in=_SHORT_LIVED_KINDS).update(expires_at=timezone.now() + LONG_LIFETIME)
