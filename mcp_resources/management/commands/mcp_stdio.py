"""``manage.py mcp_stdio``."""

import asyncio
import os
import sys
from contextlib import suppress
from typing import Any, BinaryIO

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connections

from mcp_resources.auth.credentials import UserCredential
from mcp_resources.management.accounts import find_user
from mcp_resources.protocol.errors import RpcError
from mcp_resources.server.runtime import stop_runtime
from mcp_resources.transports import stdio


class Command(BaseCommand):
    help = "Serve the catalogue to one MCP client over standard input and output."
    # A host starts this for every conversation, and the checks import all of the site's URLs.
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--user", required=True, metavar="USERNAME", help="Whose access the client gets."
        )
        parser.add_argument("--scope", action="append", default=[], help="May be repeated.")
        parser.add_argument("--collection", metavar="SLUG", help="Serve only this collection.")

    def handle(self, *args: Any, user: str, scope: list[str], **options: Any) -> None:
        input, output = _take_standard_streams()
        credential = UserCredential(str(find_user(user).pk), frozenset(scope))
        connections.close_all()
        try:
            with suppress(KeyboardInterrupt):
                asyncio.run(_serve(input, output, credential, options["collection"]))
        except RpcError as error:
            raise CommandError(error.message) from None


async def _serve(
    input: BinaryIO, output: BinaryIO, credential: UserCredential, slug: str | None
) -> None:
    try:
        await stdio.serve(input, output, credential, slug)
    finally:
        await stop_runtime()


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep the client's pipes for the protocol, and give all other code standard error.

    It swaps the descriptors, since C libraries and child processes do not use ``sys.stdout``.
    """
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return streams
