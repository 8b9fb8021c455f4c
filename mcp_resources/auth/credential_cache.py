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
# Django announces a logout before it ends the session, so a change is looked at twice.
SECOND_LOOK_SECONDS = 0.4
BATCH = 500


class Holder(Protocol):
    """A socket or stream that lives on a grant."""

    def principal_changed(self) -> None:
        """The caller's groups or scopes are different now."""

    def refused(self, refusal: Refusal) -> None:
        """The credential has ended."""


class Grant:
    """A proof and the principal that it currently stands for."""

    __slots__ = (
        "checked",
        "collection",
        "due",
        "good_until",
        "holders",
        "principal",
        "proof",
        "refusal",
        "settles",
        "used",
    )

    def __init__(self, proof: Credential | None) -> None:
        self.proof = proof
        self.principal = ANONYMOUS
        self.refusal: Refusal | None = None
        self.holders: set[Holder] = set()
        self.good_until = self.due = math.inf if proof is None else 0.0
        self.checked = 0.0
        self.settles = 0.0
        """After a change, no check that begins before this time is the last."""
        self.used = False
        self.collection: str | None = None

    def check_endpoint(self, slug: str | None) -> None:
        """Refuse a credential that was issued for one collection, anywhere else."""
        if self.collection is not None and self.collection != slug:
            raise Refusal(401, f'The token is good only for the collection "{self.collection}".')


class CredentialCache:
    """The grants of one process. A warm request finds its own with one dict look-up."""

    def __init__(self) -> None:
        self._anonymous = Grant(None)
        self._grants: dict[Credential, Grant] = {}
        self._flights: SingleFlight[Credential, Grant] = SingleFlight()
        # For each check under way, the users that changed after it began.
        self._overtaken: dict[object, set[str]] = {}
        self._woken = asyncio.Event()

    def find(self, proof: Credential | None, now: float) -> Grant | None:
        """The grant of a proof, if it needs no check."""
        if proof is None:
            if not conf.current().ALLOW_ANONYMOUS:
                raise verification.no_credentials()
            return self._anonymous
        grant = self._grants.get(proof)
        if grant is None or now >= grant.good_until:
            return None
        grant.used = True
        return grant

    async def verify(self, proof: Credential) -> Grant:
        """Check a proof now. Raises ``Refusal``."""
        grant = await self._flights.join(proof, lambda: self._check_one(proof))
        if (refusal := grant.refusal) is not None:
            raise Refusal(refusal.status, refusal.message)
        return grant

    def outdate(self, users: Collection[str]) -> None:
        """Stop trusting these users' grants until they have been checked again."""
        for changed in self._overtaken.values():
            changed.update(users)
        for grant in self._grants.values():
            if EVERYONE in users or grant.principal.user_id in users:
                grant.good_until = grant.due = 0.0
                grant.settles = math.inf
                self._woken.set()

    async def run(self) -> None:
        """Check the grants in use before they run out, and forget the idle ones."""
        while True:
            timer = asyncio.get_running_loop().call_later(0.25, self._woken.set)
            await self._woken.wait()
            self._woken.clear()
            timer.cancel()
            now, due = time.monotonic(), []
            # A request whose body is still arriving has a grant, and does not hold it yet.
            idle = now - TRUST_SECONDS - 2 * conf.current().BODY_TIMEOUT
            for proof, grant in [each for each in self._grants.items() if each[1].due <= now]:
                if grant.holders or grant.used:
                    due.append(grant)
                elif grant.checked <= idle:
                    del self._grants[proof]
            try:
                for batch in batches(due, BATCH):
                    await self._check(batch)
            except threads.DATABASE_ERRORS as error:
                logger.debug("Credentials cannot be checked again yet: %r", error)
            except Exception:
                logger.exception("Credentials could not be checked again.")

    async def _check_one(self, proof: Credential) -> Grant:
        grant = self._grants.get(proof) or Grant(proof)
        await self._check([grant])
        return grant

    async def _check(self, grants: list[Grant]) -> None:
        pending = {grant.proof: grant for grant in grants if grant.proof is not None}
        while pending:
            started, check = time.monotonic(), object()
            changed = self._overtaken[check] = set()
            try:
                outcomes = await threads.query(verification.verify, list(pending), lane="auth")
            finally:
                del self._overtaken[check]
            for proof, outcome in outcomes.items():
                if isinstance(outcome, Refusal):
                    self._end(proof, pending.pop(proof), outcome)
                elif changed.isdisjoint((EVERYONE, outcome.principal.user_id)):
                    self._renew(proof, pending.pop(proof), outcome, started)

    def _renew(
        self, proof: Credential, grant: Grant, verified: verification.Verified, checked: float
    ) -> None:
        old, new = grant.principal, verified.principal
        known = self._grants.get(proof) is grant
        if (known and old.user_id != new.user_id) or not (
            new.user_id or conf.current().ALLOW_ANONYMOUS
        ):
            self._end(proof, grant, verification.no_credentials())
            return
        if grant.refusal is not None:
            return
        wait, trust = RECHECK_SECONDS, TRUST_SECONDS
        grant.settles = min(grant.settles, checked + SECOND_LOOK_SECONDS)
        if checked < grant.settles:
            wait = trust = grant.settles - checked
        expiry = math.inf
        if verified.expires_at is not None:
            expiry = time.monotonic() + verified.expires_at.timestamp() - time.time()
        grant.principal, grant.checked, grant.used = new, checked, False
        grant.collection = verified.collection
        grant.good_until = min(checked + trust, expiry)
        grant.due = min(checked + wait, expiry)
        self._grants[proof] = grant
        if old != new:
            for holder in list(grant.holders):
                holder.principal_changed()

    def _end(self, proof: Credential, grant: Grant, refusal: Refusal) -> None:
        grant.refusal, grant.good_until = refusal, 0.0
        if self._grants.get(proof) is grant:
            del self._grants[proof]
        for holder in list(grant.holders):
            holder.refused(refusal)
