"""``python -m benchmarks.faults [SECONDS]``: the faults, then a soak of ten minutes by default."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import uvloop

from benchmarks import catalogues, harness
from benchmarks.faults import services, soak, storm
from benchmarks.faults.actors import FIRST_TEXT, Cast
from benchmarks.harness import Server
from tests.support.databases import postgres_programs
from tests.support.file_servers import silent_server


def fill(silent_port: int) -> dict[int, str]:
    """Publish what the actors use, and return the entries that they change."""
    from django.contrib.auth import get_user_model

    from mcp_resources.models import Entry

    get_user_model().objects.filter(username="manager-0").update(is_superuser=True)
    url = f"http://127.0.0.1:{silent_port}/{{name}}"
    harness.publish(
        [
            *(
                catalogues.entry(f"storm://{number}", text=FIRST_TEXT)
                for number in range(storm.ENTRIES)
            ),
            catalogues.entry("steady://a", text="steady"),
            catalogues.entry("hung://{name}", "http", url=url) | {"timeout": 2},
            catalogues.entry("sync://{name}", "bench-sync"),
            catalogues.entry("async://{name}", "bench-async"),
        ]
    )
    return dict(Entry.objects.filter(address__startswith="storm:").values_list("pk", "address"))


def main(seconds: float) -> None:
    if not (postgres_programs() and shutil.which("redis-server")):
        sys.exit("The faults need PostgreSQL's initdb and redis-server to be installed.")
    with ExitStack() as stack:
        disk = stack.enter_context(services.small_disk())
        postgres, redis = services.Postgres(disk), services.Redis()
        stack.callback(postgres.crash)
        stack.callback(redis.crash)
        os.environ.update(DATABASE_URL=postgres.url, REDIS_URL=redis.url)
        stack.enter_context(harness.scratch_site(MCP_PRIVATE_HOSTS="127.0.0.1"))
        (manager,), readers = (
            harness.tokens(1, "manager", ["catalogue:manage"]),
            harness.tokens(soak.CLIENTS),
        )
        entries = fill(stack.enter_context(silent_server()))
        Server.log = stack.enter_context(Path("faults.log").open("w"))
        print("The servers' log is faults.log.")
        servers = [Server().__enter__() for _ in range(2)]
        stack.callback(lambda: [server.__exit__() for server in servers])

        async def run() -> None:
            cast = Cast([server.port for server in servers], manager, readers[0])
            await storm.Storm(disk, postgres, redis, cast, servers).run(entries)
            await soak.run(cast, servers[1], readers, next(iter(entries)), seconds)

        uvloop.run(run())
    harness.finish()


main(float(sys.argv[1]) if sys.argv[1:] else 600)
