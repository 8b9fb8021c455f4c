"""An upstream's state on one event loop: its sessions, listed URIs and subscriptions."""

import time
from collections.abc import Hashable
from typing import Any

import orjson

from mcp_resources.core import conf
from mcp_resources.core.caches import Lru
from mcp_resources.core.exceptions import ReadError
from mcp_resources.core.singleflight import SingleFlight
from mcp_resources.protocol import errors, uris
from mcp_resources.types.connections import Endpoint
from mcp_resources.types.mcp.sessions import Answerer, Json, Rejected, Session, SessionLost, member
from mcp_resources.types.mcp.subscriptions import Subscriptions
from mcp_resources.types.redaction import redactor

MAX_SESSIONS = 1000
# A URI that is not found has the upstream listed again, but no more often than this.
RELIST_SECONDS = 10


class Upstream:
    """Calls one upstream server, whatever its revision, and recovers when it restarts."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.subscriptions = Subscriptions(endpoint)
        self._sessions: Lru[Session] = Lru(MAX_SESSIONS)
        self._in_progress: SingleFlight[Hashable, Any] = SingleFlight()
        self._known: dict[str, str] = {}
        self._known_until = 0.0

    async def call(
        self,
        method: str,
        params: Json,
        capabilities: Json | None = None,
        answer: Answerer | None = None,
        caller: Hashable = None,
    ) -> Json:
        """A request's result. Raises ``Rejected``, or another ``ReadError``."""
        # An upstream may keep answers in its session, so callers who can answer do not share one.
        key = (caller, orjson.dumps(capabilities)) if capabilities else None
        try:
            session = await self._session(key, capabilities)
            return await session.call(method, params, capabilities, answer)
        except SessionLost:
            self._sessions.drop(key)
            self._sessions.drop(None)
        session = await self._session(key, capabilities)
        return await session.call(method, params, capabilities, answer)

    async def resources(self) -> list[Json]:
        """Every resource's descriptor."""
        found = await self._pages("resources/list", "resources")
        listed = (member(each, "uri", str) for each in found)
        self._known = {uris.normalise(uri): uri for uri in listed}
        self._known_until = time.monotonic() + RELIST_SECONDS
        return found

    async def templates(self) -> list[Json]:
        """Every template's descriptor."""
        return await self._pages("resources/templates/list", "resourceTemplates")

    async def known(self) -> dict[str, str]:
        """The URIs of a recent list, under their normalised form."""
        if time.monotonic() >= self._known_until:
            try:
                await self._in_progress.join("resources", self.resources)
            except ReadError:
                # It can serve reads without a list, and resources/list logs the cause.
                self._known_until = time.monotonic() + RELIST_SECONDS
        return self._known

    def spelling(self, uri: str) -> str:
        """A URI as the upstream last listed it. Many servers know it by no other spelling."""
        return self._known.get(uris.normalise(uri), uri)

    async def _session(self, key: Hashable, capabilities: Json | None) -> Session:
        common = self._sessions.get(None)
        if common is not None and common.revision.stateless:
            return common

        async def open_and_keep() -> Session:
            session = await Session.open(self.endpoint, capabilities or {})
            self._sessions.put(None if session.revision.stateless else key, session)
            return session

        return self._sessions.get(key) or await self._in_progress.join(key, open_and_keep)

    async def _pages(self, method: str, name: str) -> list[Json]:
        found: list[Json] = []
        params: Json = {}
        while len(found) <= conf.current().MAX_CHILDREN:
            try:
                page = await self.call(method, params)
            except Rejected as error:
                if error.code != errors.METHOD_NOT_FOUND:
                    raise
                break
            found += redactor(self.endpoint).json(member(page, name, list))
            if (cursor := page.get("nextCursor")) in (None, params.get("cursor")):
                break
            params = {"cursor": cursor}
        return found
