"""The ``git`` type: a bundle that is filled from a commit."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field, StringConstraints, ValidationInfo, field_validator

from mcp_resources.core import conf
from mcp_resources.core.exceptions import InvalidConfig, ReadError
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.handlers.synced import Fetched, SyncedHandler
from mcp_resources.models import Connection
from mcp_resources.types import http_client
from mcp_resources.types.bundle.handler import BundleConfig, ManifestHandler
from mcp_resources.types.connections import ConnectionHandler, Endpoint, Unverified, named
from mcp_resources.types.files import FileConfig
from mcp_resources.types.files.folders import background
from mcp_resources.types.files.selection import RelativePath
from mcp_resources.types.git.checkout import Checkout
from mcp_resources.types.git.remote import Remote

_SCHEMES = ("https", "http", "sftp")
_WHOLE_URL = re.compile(r"(?i)https?://[^/@]+(/.*)?")
_NAMES_A_HOST = re.compile(r"[^/]*:|//")
# The fields that say which files a commit gives, other than ``exclude``.
_SOURCE = ("url", "connection", "ref", "path", "include", "dotfiles")

_Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2048)]


class RepositoryConfig(BaseModel):
    """Which repository to follow, and how."""

    connection: Annotated[str, named(*_SCHEMES)] = Field(
        default="", description="For a token, an HTTPS connection. For SSH, an SFTP connection."
    )
    url: _Line = Field(
        title="URL",
        description="The URL that git clones, as https://example.com/team/docs.git. With a "
        "connection, give only what follows its base path: team/docs.git.",
    )
    ref: _Line = Field(
        default="", title="Branch or tag", description="If empty, the default branch."
    )
    path: RelativePath = Field(
        default="", title="Folder", description="If empty, the whole repository."
    )
    on_new_commit: Literal["draft", "publish"] = Field(
        default="draft",
        alias="onNewCommit",
        title="On a new commit",
        description="A draft waits, with its diff, until someone publishes it.",
    )
    commit: str = ""
    commit_message: str = Field(default="", alias="commitMessage")

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str, info: ValidationInfo) -> str:
        if not url.isprintable() or re.search(r"[?#\\]", url) or http_client.climbs(url):
            raise ValueError(translate('Give a URL with no "?", "#", backslash or "..".'))
        if info.data.get("connection"):
            if _NAMES_A_HOST.match(url):
                raise ValueError(translate("With a connection, give only the path."))
        elif not _WHOLE_URL.fullmatch(url):
            message = translate(
                'Give a whole URL, such as "https://example.com/team/docs.git". A user name, a '
                "token or SSH needs a connection."
            )
            raise ValueError(message)
        return url


@register("git", label=_("Git repository"), description=_("The files of a branch, kept in step."))
class GitHandler(ManifestHandler, SyncedHandler, ConnectionHandler):
    schemes = _SCHEMES

    class Config(BundleConfig, FileConfig, RepositoryConfig):
        @field_validator("files")
        @classmethod
        def _refuse_given_files(cls, files: Files) -> Files:
            if not files.is_stored and files.members:
                raise ValueError(translate("The files come from the repository. Leave this out."))
            return files

    def head(self, config: Any) -> str:
        return self._remote(config).resolve(config.ref)[1]

    def fetch(self, config: Any, inventory: bytes = b"", stored: Iterable[Files] = ()) -> Fetched:
        return Checkout(config, inventory, stored).fetch(self._remote(config))

    def keeps_files(self, old: Any, new: Any) -> bool:
        # Serving applies the patterns too, so hiding more needs no fetch and takes no new commit.
        is_same = all(getattr(old, name) == getattr(new, name) for name in _SOURCE)
        return is_same and set(old.exclude) <= set(new.exclude)

    def check(self, definition: Definition) -> None:
        if not definition.config.files.reference["count"]:
            raise InvalidConfig(translate("There are no files until publishing fetches them."))
        super().check(definition)

    def recognises(self, connection: Connection) -> bool:
        is_ssh = connection.scheme == Connection.Scheme.SFTP
        return connection.path.endswith(".git") or (is_ssh and connection.username == "git")

    def test(self, endpoint: Endpoint, timeout: float) -> str:
        if endpoint.scheme == Connection.Scheme.SFTP:
            from mcp_resources.types.files import sftp_pool

            sftp_pool.sign_in(background(timeout), endpoint)
            return translate("Signed in over SSH.")
        try:
            Remote(background(timeout), "", endpoint)
        except ReadError as error:
            if endpoint.path.endswith(".git"):
                raise
            advice = translate("That was at the base path. Sync an entry to try its repository.")
            raise Unverified(f"{error} {advice}") from None
        return translate("Listed the repository's branches.")

    def _remote(self, config: Any) -> Remote:
        endpoint = ConnectionHandler.load(self, config)
        return Remote(background(conf.current().GIT_TIMEOUT), config.url, endpoint)
