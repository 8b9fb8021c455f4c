"""How long a change takes to reach a socket on another process, and many sockets at once."""

import asyncio
import os
import resource
import shutil
import subprocess
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from itertools import count
from typing import Any

import uvloop

from benchmarks import catalogues, harness
from benchmarks.harness import Server
from benchmarks.load import Websocket, expect

REPEATS = 5
SOCKETS = 5000
CLOSING = ("revoked token", "deactivated user")

_serial = count()


def changes() -> dict[str, Callable[[Any, Any], object]]:
    """Each kind of change, as a function of an entry and of the user who subscribes to it."""
    from mcp_resources.actions import tokens
    from mcp_resources.actions.entries import drafts, publishing, tags_and_access
    from mcp_resources.actions.permissions import SYSTEM

    def publish(entry: Any, user: Any) -> None:
        drafts.save(catalogues.entry(entry.address, text="second"), entry, user=SYSTEM)
        publishing.publish([entry], user=SYSTEM)

    def deactivate(entry: Any, user: Any) -> None:
        user.is_active = False
        user.save()

    return {
        "publish": publish,
        "retirement": lambda entry, user: publishing.retire([entry], user=SYSTEM),
        "access change": lambda entry, user: tags_and_access.restrict(
            [entry], {"visibility": "groups"}, user=SYSTEM
        ),
        "revoked token": lambda entry, user: tokens.revoke(user.mcp_tokens.all(), user=SYSTEM),
        "deactivated user": deactivate,
        "group change": lambda entry, user: user.groups.clear(),
    }


def cast() -> tuple[Any, Any, str]:
    """A new entry, a new user who may see it through a group, and that user's token."""
    from django.contrib.auth.models import Group

    from mcp_resources.models import Entry, Token

    name = f"live-{next(_serial)}"
    group, (token,) = Group.objects.create(name=name), harness.tokens(1, name)
    user = Token.objects.latest("pk").user
    user.groups.add(group)
    access = {"access": {"visibility": "groups", "groups": [name]}}
    harness.publish([catalogues.entry(f"docs://{name}", text="first") | access])
    return Entry.objects.get(address=f"docs://{name}"), user, token


async def arrival(client: Websocket, uri: str, closes: bool = False) -> float:
    """When the client hears that the URI was updated or, if it should be, is closed."""
    if closes:
        await asyncio.wait_for(client.socket.wait_closed(), 30)
        expect(client.socket.close_code, 1008)
    else:
        expect((await asyncio.wait_for(client.receive(), 30))["params"]["uri"], uri)
    return time.perf_counter()


async def delay(arrivals: list[Awaitable[float]], change: Callable[..., Any], *args: Any) -> float:
    """Milliseconds from the start of a change in this process to the last arrival."""
    waiting, started = asyncio.gather(*arrivals), time.perf_counter()
    await asyncio.to_thread(change, *args)
    return (max(await waiting) - started) * 1000


async def slowest_delays(server: Server) -> dict[str, float]:
    slowest = {}
    for name, change in changes().items():
        delays = []
        for repeat in range(REPEATS):
            entry, user, token = await asyncio.to_thread(cast)
            # Past a poll, and to another moment of the interval each time.
            await asyncio.sleep(0.5 + 0.05 * repeat)
            client = await Websocket.open(server.port, [token])
            await client.listen(entry.address)
            arrives = arrival(client, entry.address, name in CLOSING)
            delays.append(await delay([arrives], change, entry, user))
            await client.close()
        slowest[name] = max(delays)
    return slowest


async def many_sockets(server: Server) -> None:
    entry, user, token = await asyncio.to_thread(cast)
    await asyncio.sleep(0.5)

    async def subscriber() -> Websocket:
        client = await Websocket.open(server.port, [token])
        await client.listen(entry.address)
        return client

    await (await subscriber()).close()
    before, clients = server.memory(), []
    while len(clients) < SOCKETS:
        clients += await asyncio.gather(*(subscriber() for _ in range(100)))
    each = (server.memory() - before) * 1024 / SOCKETS
    arrivals: list[Awaitable[float]] = [arrival(client, entry.address) for client in clients]
    took = await delay(arrivals, changes()["publish"], entry, user)
    harness.table(
        f"{SOCKETS:,} subscribed sockets on one process",
        ["Measure", "Result", "Target"],
        [
            harness.at_most("memory for each socket", each, 100, "KiB"),
            harness.at_most("a publish reaches them all", took, 1000, "ms"),
        ],
    )
    await asyncio.gather(*(client.close() for client in clients))


def main() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * SOCKETS), most))
    with ExitStack() as stack:
        redis = None
        # PostgreSQL is measured with Redis, and SQLite alone.
        if os.environ.get("DATABASE_URL") and shutil.which("redis-server"):
            port = harness.free_port()
            command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
            redis = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            stack.callback(redis.terminate)
            # The layer logs a traceback each second that Redis is down.
            Server.log = stack.enter_context(open(os.devnull, "w"))
            os.environ["REDIS_URL"] = f"redis://127.0.0.1:{port}"
        stack.enter_context(harness.scratch_site())
        server = stack.enter_context(Server())
        columns = {
            harness.database() + (" and Redis" if redis else ""): uvloop.run(slowest_delays(server))
        }
        if redis is not None:
            redis.terminate()
            columns["Redis stopped"] = uvloop.run(slowest_delays(server))
        harness.table(
            f"From a change to a socket on another process, slowest of {REPEATS}",
            ["Change", "Result", "Target"],
            (
                harness.at_most(f"{name}, {setting}", took, 1000, "ms")
                for setting, delays in columns.items()
                for name, took in delays.items()
            ),
        )
        uvloop.run(many_sockets(server))
    harness.finish()


if __name__ == "__main__":
    main()
