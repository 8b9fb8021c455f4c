"""What each MCP host needs in order to connect."""

import ipaddress
import json
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

TOKEN = "<token>"
_PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa", ".test")


class Host(NamedTuple):
    """A host, where its configuration goes, and that configuration."""

    name: str
    advice: str
    config: str
    in_cloud: bool = False
    """It connects from its maker's servers, and so only to a public HTTPS address."""


def hosts(url: str, name: str, stdio: list[str]) -> list[Host]:
    """Each host's configuration for an endpoint, or for the command that serves over stdio."""

    def file(section: str, **server: Any) -> str:
        return json.dumps({section: {name: server}}, indent=2)

    put, headers = _("Put this in %s."), {"Authorization": f"Bearer {TOKEN}"}
    connector = _("Add a custom connector with this URL, and sign in. It needs OAuth, not a token.")
    return [
        Host(
            "Claude Code",
            put % ".mcp.json",
            file("mcpServers", type="http", url=url, headers=headers),
        ),
        Host(
            _("Claude Code, over a websocket"),
            put % ".mcp.json",
            file("mcpServers", type="ws", url="ws" + url.removeprefix("http"), headers=headers),
        ),
        Host(
            "Claude Desktop",
            _(
                "Put this in claude_desktop_config.json. It starts a command, so it works only on "
                "the machine that holds the site. Elsewhere, add a connector as for claude.ai."
            ),
            file("mcpServers", command=stdio[0], args=stdio[1:]),
        ),
        Host(
            "VS Code",
            put % ".vscode/mcp.json",
            file("servers", type="http", url=url, headers=headers),
        ),
        Host("Cursor", put % ".cursor/mcp.json", file("mcpServers", url=url, headers=headers)),
        Host(
            "Gemini CLI",
            put % ".gemini/settings.json",
            file("mcpServers", httpUrl=url, headers=headers),
        ),
        Host(
            "Codex",
            _("Put this in ~/.codex/config.toml, and your token in the variable MCP_TOKEN."),
            f'[mcp_servers.{name}]\nurl = {json.dumps(url)}\nbearer_token_env_var = "MCP_TOKEN"',
        ),
        Host("claude.ai", connector, url, in_cloud=True),
        Host("ChatGPT", connector, url, in_cloud=True),
    ]


def looks_public(url: str) -> bool:
    """Whether a URL is HTTPS, and its host not plainly private. No name is looked up."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        public = ipaddress.ip_address(host).is_global
    except ValueError:
        public = "." in host and not host.endswith(_PRIVATE_SUFFIXES)
    return public and parts.scheme == "https"
