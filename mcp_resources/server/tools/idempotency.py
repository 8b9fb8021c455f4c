"""Run a tool once for each idempotency key, however often and wherever it is called."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
from django.http.request import split_domain_port

from mcp_resources.core import threads
from mcp_resources.core.exceptions import InputRequired, InvalidParams, ReadError
from mcp_resources.handlers.context import Context
from mcp_resources.protocol.digests import json_digest
from mcp_resources.server import params
from mcp_resources.server.clients.base import Request
from mcp_resources.server.tools import idempotency_store

Outcome = dict[str, Any]
"""How a call ended, for no revision in particular: a ``result``, ``invalid`` or a ``crash``."""

POLL_SECONDS = 0.05
# How long after its deadline a call may take to be recorded.
GRACE_SECONDS = 5


async def once(
    request: Request, ctx: Context, name: str, arguments: Any, run: Callable[[], Awaitable[Outcome]]
) -> Outcome:
    """The outcome of ``run``, or the one that is recorded under the request's key."""
    given = params.catalogue_meta(request, "idempotencyKey")
    if given is None:
        return await run()
    if not given:
        raise InvalidParams('"idempotencyKey" cannot be empty.')
    key, asked = json_digest([_caller(request, ctx), name, given]), json_digest(arguments)
    store, lifetime = idempotency_store.store(), request.runtime.settings.IDEMPOTENCY_SECONDS

    async def write(method: Callable[..., Any], **record: Any) -> Any:
        value = orjson.dumps({"arguments": asked, **record}).decode()
        return await threads.query(
            method, key, value, max(lifetime, ctx.timeout), pool_name="records"
        )

    async def run_if_first() -> Outcome | None:
        if not await write(store.add, due=time.time() + ctx.timeout + GRACE_SECONDS):
            return None
        ctx.deadline = time.monotonic() + ctx.timeout
        try:
            outcome = await run()
        except InputRequired:
            await threads.query(store.delete, key, pool_name="records")
            raise
        await write(store.set, outcome=outcome)
        return outcome

    while True:
        if (value := await threads.query(store.get, key, pool_name="records")) is None:
            # A client that hangs up will try again, so the call goes on and is recorded.
            if outcome := await asyncio.shield(request.runtime.tasks.spawn(run_if_first())):
                return dict(outcome)
        elif (record := orjson.loads(value))["arguments"] != asked:
            raise InvalidParams("This idempotencyKey was used with other arguments. Use a new one.")
        elif "outcome" in record:
            return dict(record["outcome"])
        elif time.time() > record["due"]:
            raise ReadError(
                "The first call with this idempotencyKey was cut off, and may have taken effect. "
                "Find out whether it did before you call again with a new key."
            )
        await asyncio.sleep(POLL_SECONDS)


def _caller(request: Request, ctx: Context) -> list[Any]:
    # As for the rate limit, an address is all that tells anonymous callers apart.
    caller = request.principal.user_id or [request.client.address]
    # Only with HANDLER_CONTEXT can another host be another tenant.
    tenant = request.runtime.settings.HANDLER_CONTEXT and split_domain_port(ctx.host)[0]
    return [caller, tenant or None]
