"""Everything that one serving process holds, and how a change reaches each part of it."""

import asyncio
import logging
import time
from collections import defaultdict
from contextvars import Context

from mcp_resources.auth.credential_cache import AuthState, CredentialCache
from mcp_resources.auth.credentials import Credential
from mcp_resources.auth.throttling import RateLimit
from mcp_resources.auth.verification import no_credentials
from mcp_resources.catalogue.audit_trail import AuditTrail
from mcp_resources.catalogue.reading import Reader
from mcp_resources.catalogue.snapshot import Snapshot, Update
from mcp_resources.catalogue.usage import UsageCounter
from mcp_resources.catalogue.visibility import View, resolver
from mcp_resources.core import conf, threads
from mcp_resources.core.access import Principal
from mcp_resources.core.caches import Lru
from mcp_resources.core.reply_memory import ReplyMemory
from mcp_resources.db import pruning
from mcp_resources.db.changes.follower import Follower
from mcp_resources.db.changes.log import EVERYONE, Kind, Touched
from mcp_resources.protocol.errors import INTERNAL_ERROR, Refusal, RpcError
from mcp_resources.search import Scheduler
from mcp_resources.server import repository_polling
from mcp_resources.server.background import BackgroundTasks
from mcp_resources.server.clients.connection_limits import ConnectionLimits
from mcp_resources.server.clients.session_relay import Records, Relay
from mcp_resources.server.identity import Identity
from mcp_resources.server.readiness import Readiness
from mcp_resources.server.subscriptions.child_watches import ChildWatches
from mcp_resources.server.subscriptions.listeners import Subscriptions
from mcp_resources.server.timetable import Timetable

logger = logging.getLogger(__name__)

HOUSEKEEPING_SECONDS = 10
PRUNING_SECONDS = 60
PAGE_CACHE_BYTES = 32 * conf.MIB

_runtimes: dict[asyncio.AbstractEventLoop, "Runtime"] = {}


def current_runtime() -> "Runtime":
    """The running event loop's runtime, started on first use since Daphne sends no lifespan."""
    loop = asyncio.get_running_loop()
    runtime = _runtimes.get(loop)
    if runtime is None:
        runtime = _runtimes[loop] = Runtime()
        runtime.start()
    return runtime


async def stop_runtime() -> None:
    """Stop the running event loop's runtime. The next request starts another."""
    if (runtime := _runtimes.pop(asyncio.get_running_loop(), None)) is not None:
        await runtime.stop()


def unavailable() -> RpcError:
    """The error for a request that arrives while the database cannot be reached."""
    return RpcError(INTERNAL_ERROR, "The server cannot reach its database. Try again.", status=503)


class Runtime:
    """The snapshot, the caches, the credentials and the subscribers of one event loop."""

    def __init__(self) -> None:
        self.settings = conf.current()
        self.identity = Identity(self.settings)
        self.snapshot = Snapshot()
        self.pages: Lru[bytes] = Lru(PAGE_CACHE_BYTES)
        self.reader = Reader(resolver(lambda: self.snapshot))
        self.reply_memory = ReplyMemory(self.settings.MAX_REPLY_BYTES)
        self.usage = UsageCounter()
        self.audit_trail = AuditTrail()
        self.credential_cache = CredentialCache()
        self.rates = RateLimit()
        self.connection_limits = ConnectionLimits(self.settings)
        self.tasks = BackgroundTasks()
        self.child_watches = ChildWatches(self.reader)
        self.children = self.child_watches.children
        self.subscriptions = Subscriptions(
            self.reader, self.tasks, self.child_watches, lambda: self.snapshot
        )
        self.timetable = Timetable()
        self.follower = Follower(
            self._load, self._apply, self._tick, lambda: self.snapshot.next_expiry
        )
        self.readiness = Readiness(self.follower)
        self.relay = Relay(self.follower, self.tasks)
        self.scheduler = Scheduler()

    def start(self) -> None:
        """Start following the change log, and the other services that run until ``stop``."""
        self._services = [
            # Each gets an empty context, so that it inherits nothing from the first request.
            asyncio.create_task(service, context=Context())
            for service in (
                self.follower.run(),
                self.credential_cache.run(),
                self.scheduler.run(),
                repository_polling.run(),
                self.connection_limits.run(),
                self.audit_trail.run(),
                self._housekeeping(),
                _prune(),
            )
        ]

    async def authenticate(self, credential: Credential | None, address: object) -> AuthState:
        """Wait until the snapshot and the credential can be trusted. Raises ``RpcError``."""
        now = time.monotonic()
        if now >= self.follower.good_until and not await self.follower.catch_up():
            raise unavailable()
        auth = self.credential_cache.find(credential, now)
        if auth is not None:
            return auth
        assert credential is not None
        self.throttle_unverified(address)
        try:
            return await self.credential_cache.verify(credential)
        except threads.DATABASE_ERRORS:
            raise unavailable() from None

    def throttle_unverified(self, address: object) -> None:
        """Rate-limit an unverified credential by address, since its check costs a query."""
        self.rates.throttle(("unverified", address), time.monotonic())

    def view(self, principal: Principal, slug: str | None) -> View:
        """What a principal sees at an endpoint. A hidden collection counts as missing."""
        if slug is None:
            return View(self.snapshot, principal)
        collection = self.snapshot.collections.get(slug)
        if collection is not None and collection.access.allows(principal):
            return View(self.snapshot, principal, collection)
        if principal.user_id is None:
            raise no_credentials()
        raise Refusal(404, f'There is no collection "{slug[:64]}".')

    def drain(self) -> None:
        """Fail the readiness check and end every stream, so that the server can shut down."""
        self.subscriptions.end_all()

    async def stop(self) -> None:
        """End the streams, let ``on_unsubscribe`` run, and save the usage counts and audit rows."""
        self.drain()
        self.child_watches.close()
        await self.tasks.join(5)
        for service in self._services:
            service.cancel()
        await asyncio.wait(self._services, timeout=5)
        await self.usage.flush()
        await self.audit_trail.flush()

    def _load(self, touched: Touched | None) -> tuple[Update, Records]:
        self.timetable.load(touched)
        return self.snapshot.prepare(touched), self.relay.load(touched)

    async def _tick(self) -> None:
        if expired := self.snapshot.expired():
            self._update(defaultdict(set), expired)
        await self.timetable.advance()

    async def _apply(self, touched: Touched | None, loaded: tuple[Update, Records]) -> None:
        update, records = loaded
        # Sessions go first, so that a new subscription is told of changes in the same step.
        self.relay.apply(records)
        self._update(touched, update)

    def _update(self, touched: Touched | None, update: Update) -> None:
        self.snapshot = self.snapshot.apply(update)
        if update.entries or update.collections is not None:
            self.pages.budget.clear()
        uris = None if touched is None else touched[Kind.URI]
        types = None if touched is None else touched[Kind.BACK_END]
        self.scheduler.changed(touched)
        if types is not None and update.entries:
            types = types.union(self.snapshot.derived.values())
        if types is None or types:
            self.reader.forget_types(types)
            self.child_watches.types_changed(types)
        if uris:
            self.reader.forget_uris(uris)
            self.child_watches.uris_changed(self.snapshot, uris)
        if users := ({EVERYONE} if touched is None else touched[Kind.USER]):
            self.credential_cache.outdate(users)
        self.subscriptions.catalogue_changed(update, uris, types or set())

    async def _housekeeping(self) -> None:
        while True:
            await asyncio.sleep(HOUSEKEEPING_SECONDS)
            self.rates.forget_idle(time.monotonic())
            await self.usage.flush()
            try:
                await self.relay.renew()
            except threads.DATABASE_ERRORS as error:
                logger.warning("Sessions were not renewed: %s", error)


async def _prune() -> None:
    has_more = False
    while True:
        # Even with more to delete, a pause lets SQLite's other writers in.
        await asyncio.sleep(PRUNING_SECONDS / 300 if has_more else PRUNING_SECONDS)
        try:
            has_more = await threads.query(pruning.prune, pool_name="usage")
        except Exception as error:
            has_more = False
            logger.warning("Old rows were not pruned: %s", error)
