"""The base handlers of the types that serve files."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, ClassVar
from urllib.parse import quote

from django.utils.translation import gettext as _

from mcp_resources.core import conf, media
from mcp_resources.core.exceptions import InvalidConfig, NotFound, ReadError, SourceLost
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.content import Child, Content
from mcp_resources.handlers.context import Context, ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.protocol.fields import Metadata
from mcp_resources.types.connections import ConnectionHandler, Endpoint
from mcp_resources.types.files import polling
from mcp_resources.types.files.backends import BackEnd, Denied
from mcp_resources.types.files.folders import MISSING, Folder, background
from mcp_resources.types.files.selection import Selection

VARIABLE = "{+path}"
PATH_HELP = "A file, or for a template a folder, under the connection's base path."


class FileHandler(ResourceHandler):
    """A resource is the file at the config's path, and a template the folder there."""

    shared = True
    followable = True

    path_field: ClassVar[str] = "path"
    """The config's field that holds the path."""

    def locate(self, config: Any, loaded: Any, folder: str) -> tuple[BackEnd, str]:
        """The back end that holds a folder, and its path there. Enforce allow-lists here."""
        raise NotImplementedError

    def split(self, path: str) -> tuple[str, str]:
        """A file's folder and its name."""
        folder, slash, name = path.rpartition("/")
        return folder or slash, name

    def folder(self, config: Any, loaded: Any) -> Folder:
        """The folder of a template."""
        path = getattr(config, self.path_field)
        return Folder(*self.locate(config, loaded, path), Selection(config))

    def selects(self, config: Any, path: str) -> bool:
        """Whether a template's rules let it serve this path. It does no I/O."""
        return Selection(config).has(path)

    def read(self, ctx: ReadContext) -> Content:
        folder, path = self._file(ctx)
        try:
            data = folder.fetch(ctx, path)
        except NotFound:
            if ctx.binding.template and folder.selection.has(path) and folder.is_gone(ctx):
                raise SourceLost(MISSING) from None
            raise NotFound(
                _("No file is there. Links are not followed, and a folder needs a template.")
            ) from None
        mime_type = ctx.mime_type or media.guess_mime_type(path)
        return Content.from_file(data, mime_type, ctx.config.encoding)

    def list(self, ctx: ReadContext) -> Iterator[Child]:
        files = self.folder(ctx.config, ctx.loaded).files(ctx)
        return _children(ctx, ((path, item.size, item.stamp) for path, item in files))

    def index(self, ctx: ReadContext, only: Mapping[str, dict[str, Any]] | None) -> Iterator[Child]:
        if only is None:
            yield from FileHandler.list(self, ctx)
            return
        folder = self.folder(ctx.config, ctx.loaded)
        for variables in only.values():
            with suppress(NotFound, Denied):
                yield from _children(ctx, [folder.stat(ctx, variables["path"])])

    def complete(self, ctx: ReadContext, variable: str, value: str) -> Any:
        return self.folder(ctx.config, ctx.loaded).complete(ctx, value)

    def on_subscribe(self, ctx: ReadContext) -> None:
        polling.watch(ctx, (self.type, self.back_end(ctx.config)), *self._file(ctx))

    async def on_unsubscribe(self, ctx: ReadContext) -> None:
        # Async, so that it needs none of the threads that a hung server holds.
        polling.unwatch(ctx)

    def check(self, definition: Definition) -> None:
        super().check(definition)
        config, template = definition.config, definition.template
        if template is not None and template.text != template.prefix + VARIABLE:
            message = _('A template over files ends in its one variable, as "docs://{+path}" does.')
            raise InvalidConfig(message)
        try:
            if template is not None:
                ctx = background(min(definition.timeout or 86_400, conf.current().READ_TIMEOUT))
                self.folder(config, self.load(config)).check(ctx)
            elif not self.selects(config, self._named(config, self.load(config))[1]):
                raise ReadError(_("Name a file that the patterns and the dotfile rule let in."))
        except ReadError as error:
            raise InvalidConfig(str(error), self.path_field) from None

    def describe(self, definition: Definition) -> Metadata | None:
        if definition.template is not None:
            return None
        path = getattr(definition.config, self.path_field)
        return Metadata(mime_type=media.guess_mime_type(path))

    def _file(self, ctx: ReadContext) -> tuple[Folder, str]:
        if (template := ctx.binding.template) is None:
            return self._named(ctx.config, ctx.loaded)
        if "%2F" in ctx.uri.removeprefix(template.prefix):
            raise NotFound
        return self.folder(ctx.config, ctx.loaded), ctx.params["path"]

    def _named(self, config: Any, loaded: Any) -> tuple[Folder, str]:
        folder, name = self.split(getattr(config, self.path_field))
        return Folder(*self.locate(config, loaded, folder), Selection(config)), name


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


def _children(ctx: ReadContext, files: Iterable[tuple[str, int | None, str]]) -> Iterator[Child]:
    """A child for each path, size and stamp."""
    prefix, mime_type = ctx.uri.removesuffix(VARIABLE), ctx.mime_type
    longest = conf.current().MAX_URI_BYTES
    for path, size, stamp in files:
        # What ctx.expand gives, at a fraction of its cost.
        if len(uri := prefix + quote(path)) <= longest:
            kind = mime_type or media.guess_mime_type(path)
            yield Child(uri, path, mime_type=kind, size=size, stamp=stamp and f"{size} {stamp}")
