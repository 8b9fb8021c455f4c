"""The ``bundle`` type, and the base of every type that serves files from a manifest."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import AfterValidator, BaseModel, Field

from mcp_resources.core import conf, media
from mcp_resources.core.exceptions import InvalidConfig, NotFound, ReadError
from mcp_resources.handlers.bundle_files import Files, Member
from mcp_resources.handlers.content import Child, Content
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.handlers.skills import SKILL_FILE, Skill
from mcp_resources.types.bundle.limits import check_files
from mcp_resources.types.bundle.skills import Survey, skill_name, survey
from mcp_resources.types.bundle.tree import Tree
from mcp_resources.types.files import FileConfig, FileHandler, Folder
from mcp_resources.types.files.handler import VARIABLE
from mcp_resources.types.files.selection import Selection

_MAX_FAULTS = 10


class BundleConfig(BaseModel):
    """The fields that ``ManifestHandler`` needs, besides those of ``FileConfig``."""

    files: Annotated[Files, AfterValidator(check_files)] = Field(
        default={},
        validate_default=True,
        description="A ZIP, which replaces all the files. The Files tab also takes a folder.",
    )
    skills: bool = Field(
        default=False,
        title="Agent Skills",
        description="Each folder that holds a SKILL.md is a skill.",
    )


class ManifestHandler(FileHandler):
    """Serves the files that a version holds. ``load`` gives them as a ``Tree``."""

    static = True
    finite = True
    indexed = True
    path_field = "files"

    def load(self, config: Any) -> Tree:
        selection, members = Selection(config), config.files.members
        return Tree(config.files, {path: members[path] for path in members if selection.has(path)})

    def folder(self, config: Any, loaded: Tree) -> Folder:
        return Folder(loaded, "", Selection(config))

    def read(self, ctx: ReadContext) -> Content:
        path, member = self._member(ctx)
        ctx.check_size(member.size)
        data, mime_type = ctx.config.files.read(path), ctx.mime_type or media.guess_mime_type(path)
        if ctx.config.skills and ctx.loaded.is_in_skill(path):
            return _verbatim(data, mime_type)
        return Content.from_file(data, mime_type, ctx.config.encoding)

    def list(self, ctx: ReadContext) -> Iterator[Child]:
        prefix, longest = ctx.uri.removesuffix(VARIABLE), conf.current().MAX_URI_BYTES
        for path, member in ctx.loaded.members.items():
            if len(uri := prefix + quote(path)) <= longest:
                folder, _slash, name = uri.rpartition("/")
                yield Child(
                    uri,
                    skill_name(folder) if ctx.config.skills and name == SKILL_FILE else path,
                    title=member.title,
                    description=member.description,
                    mime_type=ctx.mime_type or media.guess_mime_type(path),
                    size=member.size,
                )

    def skills(self, ctx: ReadContext) -> Iterable[Skill]:
        return self.survey(ctx.config, ctx.loaded, ctx.uri.removesuffix(VARIABLE)).skills.values()

    def survey(self, config: Any, tree: Tree, prefix: str) -> Survey:
        """The skills in a config and their faults, if it is set to have skills."""
        return survey(tree, prefix) if config.skills else Survey({}, {})

    def fingerprint(self, ctx: ReadContext) -> Any:
        path, member = self._member(ctx)
        return member.sha256, ctx.mime_type, ctx.config.skills and ctx.loaded.is_in_skill(path)

    def on_subscribe(self, ctx: ReadContext) -> None:
        """Nothing is polled, since only a publish changes a file."""

    def check(self, definition: Definition) -> None:
        if definition.template is None:
            message = translate('Many files need a resource template, such as "docs://{+path}".')
            raise InvalidConfig(message)
        super().check(definition)
        if definition.config.skills:
            self._check_skills(definition.config, definition.template.prefix)

    def _check_skills(self, config: Any, prefix: str) -> None:
        try:
            faults = survey(self.load(config), prefix).faults
        except ReadError as error:
            raise InvalidConfig(str(error), "files") from None
        lines = [f"{path}: {faults[path]}" for path in sorted(faults)[:_MAX_FAULTS]]
        if len(faults) > _MAX_FAULTS:
            lines.append(translate("More skills with faults: %d.") % (len(faults) - _MAX_FAULTS))
        if lines:
            raise InvalidConfig(" ".join(lines), "files")

    def _member(self, ctx: ReadContext) -> tuple[str, Member]:
        path = self._file(ctx)[1]
        if (member := ctx.loaded.members.get(path)) is None:
            raise NotFound(translate("No file is there."))
        return path, member


def _verbatim(data: bytes, mime_type: str | None) -> Content:
    """Text only if its UTF-8 is these very bytes, since hosts check a skill's digests."""
    if media.is_text(mime_type or "text/plain") and b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return Content(data.decode(), mime_type=mime_type)
    return Content(data, mime_type=mime_type)


@register("bundle", label=_("Bundle"), description=_("A folder of files, published as one."))
class BundleHandler(ManifestHandler):
    files_field = "files"

    class Config(FileConfig, BundleConfig):
        pass

    def check(self, definition: Definition) -> None:
        super().check(definition)
        if not definition.config.files.reference["count"]:
            raise InvalidConfig(translate("There are no files. Add some, or retire it."), "files")
