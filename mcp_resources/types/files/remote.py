"""What the file types with a connection share."""

from typing import Any

from django.utils.translation import gettext as _

from mcp_resources.core.exceptions import NotFound, ReadError
from mcp_resources.handlers.context import Context
from mcp_resources.types.connections import ConnectionHandler, Endpoint
from mcp_resources.types.files.backends import BackEnd
from mcp_resources.types.files.folders import background
from mcp_resources.types.files.handler import FileHandler

IDLE_SECONDS = 30
"""How long an unused session is kept: less than a firewall takes to forget it silently."""

PATH_HELP = "A file, or for a template a folder, under the connection's base path."


class RemoteFileHandler(FileHandler, ConnectionHandler):
    """Files under a connection's base path."""

    def tree(self, endpoint: Endpoint, root: str, dotfiles: bool) -> BackEnd:
        """The back end for a folder of the server. Its listings need not show unwanted dotfiles."""
        raise NotImplementedError

    def sign_in(self, ctx: Context, endpoint: Endpoint) -> None:
        """Open a new session, and close it."""
        raise NotImplementedError

    def locate(self, config: Any, loaded: Endpoint, folder: str) -> tuple[BackEnd, str]:
        if not loaded.path:
            return self.tree(loaded, folder, config.dotfiles), ""
        # From the base path down, so that no link on the way can lead out of it.
        dotfiles = config.dotfiles or "/." in f"/{folder}"
        return self.tree(loaded, loaded.path, dotfiles), folder.lstrip("/")

    def test(self, endpoint: Endpoint, timeout: float) -> str:
        ctx = background(timeout)
        self.sign_in(ctx, endpoint)
        try:
            next(iter(self.tree(endpoint, endpoint.path, False).list(ctx, "")), None)
        except NotFound:
            raise ReadError(_("Signed in, but the base path is not a folder there.")) from None
        return _("Signed in, and listed the base path.")
