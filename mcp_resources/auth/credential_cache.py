"""Verified credentials, kept per process and checked again as they age or change."""

import asyncio
import logging
import math
import time
from collections.abc import Collection
from typing import Protocol

from mcp_resources.auth import verification
from mcp_resources.auth.credentials import Credential
from mcp_resources.core import conf, threads
from mcp_resources.core.access import ANONYMOUS
from mcp_resources.core.singleflight import SingleFlight
from mcp_resources.db.batching import batches
from mcp_resources.db.changes.follower import TRUST_SECONDS
from mcp_resources.db.changes.log import EVERYONE
from mcp_resources.protocol.errors import Refusal

logger = logging.getLogger(__name__)

# Catches the changes that send no signal, such as QuerySet.update(), before trust runs out.
RECHECK_SECONDS = 15.0
# Django announces a logout before it ends the session, so each change is checked twice.
SECOND_CHECK_SECONDS = 0.4
BATCH = 500


class Holder(Protocol):
    """An open socket or stream, which is told when its credential changes or ends."""

    def principal_changed(self) -> None:
        """The caller's groups or scopes are different now."""

    def refused(self, refusal: Refusal) -> None:
        """The credential has ended."""


class AuthState:
    """A cached credential: the principal that it stands for, and when to check it again."""

    __slots__ = (
        "checked",
        "collection",
        "credential",
        "due",
        "good_until",
        "holders",
        "principal",
        "refusal",
        "settles",
        "used",
    )

    def __init__(self, credential: Credential | None) -> None:
        self.credential = credential
        self.principal = ANONYMOUS
        self.refusal: Refusal | None = None
        self.holders: set[Holder] = set()
        self.good_until = self.due = math.inf if credential is None else 0.0
        self.checked = 0.0
        self.settles = 0.0
        """After a change, a check that begins before this time is followed by another."""
        self.used = False
        self.collection: str | None = None

    def check_endpoint(self, slug: str | None) -> None:
        """Refuse a credential that was issued for one collection, anywhere else."""
        if self.collection is not None and self.collection != slug:
            raise Refusal(401, f'The token is good only for the collection "{self.collection}".')


class CredentialCache:
    """The verified credentials of one process. A warm request costs one dict look-up."""

    def __init__(self) -> None:
        self._anonymous = AuthState(None)
        self._states: dict[Credential, AuthState] = {}
        self._in_progress: SingleFlight[Credential, AuthState] = SingleFlight()
        # For each check under way, the users that changed after it began.
        self._changed_during: dict[object, set[str]] = {}
        self._woken = asyncio.Event()

    def find(self, credential: Credential | None, now: float) -> AuthState | None:
        """A credential's cached state, or None if it must be verified first."""
        if credential is None:
            if not conf.current().ALLOW_ANONYMOUS:
                raise verification.no_credentials()
            return self._anonymous
        state = self._states.get(credential)
        if state is None or now >= state.good_until:
            return None
        state.used = True
        return state

    async def verify(self, credential: Credential) -> AuthState:
        """Check a credential now. Raises ``Refusal``."""
        state = await self._in_progress.join(credential, lambda: self._check_one(credential))
        if (refusal := state.refusal) is not None:
            raise Refusal(refusal.status, refusal.message)
        return state

    def outdate(self, users: Collection[str]) -> None:
        """Stop trusting these users' credentials until they have been checked again."""
        for changed in self._changed_during.values():
            changed.update(users)
        for state in self._states.values():
            if EVERYONE in users or state.principal.user_id in users:
                state.good_until = state.due = 0.0
                state.settles = math.inf
                self._woken.set()

    async def run(self) -> None:
        """Verify the credentials in use before they expire, and forget the idle ones."""
        while True:
            timer = asyncio.get_running_loop().call_later(0.25, self._woken.set)
            await self._woken.wait()
            self._woken.clear()
            timer.cancel()
            now, due = time.monotonic(), []
            # A request whose body is still arriving uses a state but is not yet its holder.
            idle = now - TRUST_SECONDS - 2 * conf.current().BODY_TIMEOUT
            for credential, state in [each for each in self._states.items() if each[1].due <= now]:
                if state.holders or state.used:
                    due.append(state)
                elif state.checked <= idle:
                    del self._states[credential]
            try:
                for batch in batches(due, BATCH):
                    await self._check(batch)
            except threads.DATABASE_ERRORS as error:
                logger.debug("Credentials cannot be checked again yet: %r", error)
            except Exception:
                logger.exception("Credentials could not be checked again.")

    async def _check_one(self, credential: Credential) -> AuthState:
        state = self._states.get(credential) or AuthState(credential)
        await self._check([state])
        return state

    async def _check(self, states: list[AuthState]) -> None:
        pending = {state.credential: state for state in states if state.credential is not None}
        while pending:
            started, check = time.monotonic(), object()
            changed = self._changed_during[check] = set()
            try:
                outcomes = await threads.query(verification.verify, list(pending), pool_name="auth")
            finally:
                del self._changed_during[check]
            for credential, outcome in outcomes.items():
                if isinstance(outcome, Refusal):
                    self._end(credential, pending.pop(credential), outcome)
                elif changed.isdisjoint((EVERYONE, outcome.principal.user_id)):
                    self._renew(credential, pending.pop(credential), outcome, started)

    def _renew(
        self,
        credential: Credential,
        state: AuthState,
        verified: verification.Verified,
        checked: float,
    ) -> None:
        old, new = state.principal, verified.principal
        known = self._states.get(credential) is state
        if (known and old.user_id != new.user_id) or not (
            new.user_id or conf.current().ALLOW_ANONYMOUS
        ):
            self._end(credential, state, verification.no_credentials())
            return
        if state.refusal is not None:
            return
        wait, trust = RECHECK_SECONDS, TRUST_SECONDS
        state.settles = min(state.settles, checked + SECOND_CHECK_SECONDS)
        if checked < state.settles:
            wait = trust = state.settles - checked
        expiry = math.inf
        if verified.expires_at is not None:
            expiry = time.monotonic() + verified.expires_at.timestamp() - time.time()
        state.principal, state.checked, state.used = new, checked, False
        state.collection = verified.collection
        state.good_until = min(checked + trust, expiry)
        state.due = min(checked + wait, expiry)
        self._states[credential] = state
        if old != new:
            for holder in list(state.holders):
                holder.principal_changed()

    def _end(self, credential: Credential, state: AuthState, refusal: Refusal) -> None:
        state.refusal, state.good_until = refusal, 0.0
        if self._states.get(credential) is state:
            del self._states[credential]
        for holder in list(state.holders):
            holder.refused(refusal)
