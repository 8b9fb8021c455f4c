"""``manage.py mcp_quickstart``."""

import json
import os
import socket
import sys
from contextlib import suppress
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connections

from mcp_resources.core import conf
from project import environment, first_run

HOST = "127.0.0.1"
SHUTDOWN_SECONDS = 5

GREETING = """
Admin       http://{address}/admin/
  Username  {username}
  Password  {password}

MCP         http://{address}/mcp or ws://{address}/mcp
  Token     {token}

Claude Code, in .mcp.json:
{over_http}

Claude Desktop, in claude_desktop_config.json:
{over_stdio}

Press Ctrl+C to stop.
"""


class Command(BaseCommand):
    help = "Set the site up if it is new, say how to log in and connect, and serve it locally."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--port", type=int, default=os.environ.get("PORT") or "8000", help="Or set PORT."
        )

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        # Listening first: a taken port changes nothing, and the printed address works at once.
        with _listen(port) as listener, suppress(KeyboardInterrupt):
            call_command("migrate", interactive=False, verbosity=0)
            first_run.set_up()
            self.stdout.write(_greeting(f"{HOST}:{listener.getsockname()[1]}", first_run.login()))
            self.stdout.flush()
            connections.close_all()
            config = uvicorn.Config(
                "project.asgi:application",
                log_level="warning",
                timeout_graceful_shutdown=SHUTDOWN_SECONDS,
                ws_max_size=conf.current().MAX_MESSAGE_BYTES,
                ws_per_message_deflate=False,
            )
            uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise CommandError(f"Port {port} cannot be used: {error}. Set PORT to another.") from None
    # asyncio does this only for sockets that it made. Without it, each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _greeting(address: str, login: first_run.Login) -> str:
    manage = str(settings.BASE_DIR / "manage.py")
    command = f"{sys.executable} {manage}"
    headers = {"Authorization": f"Bearer {login.token or '<token>'}"}
    # Claude Desktop starts the command in a folder of its own, without this shell's variables.
    stdio = {"command": sys.executable, "args": [manage, "mcp_stdio", f"--user={login.username}"]}
    return GREETING.format(
        address=address,
        username=login.username,
        password=login.password or f"To set a new one: {command} changepassword {login.username}",
        token=login.token or f"To make one: {command} mcp_token create {login.username}",
        over_http=_host_config(
            {"type": "http", "url": f"http://{address}/mcp", "headers": headers}
        ),
        over_stdio=_host_config({**stdio, "env": environment.given}),
    )


def _host_config(server: dict[str, Any]) -> str:
    return json.dumps({"mcpServers": {"catalogue": server}})
