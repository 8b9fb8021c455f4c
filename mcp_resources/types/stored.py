"""The ``text`` and ``upload`` types, whose content is stored with the entry."""

import re
from contextlib import suppress

from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import conf, front_matter, media
from mcp_resources.core.exceptions import InvalidConfig, ReadError, TooLarge
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import File, LongText, check_variables
from mcp_resources.handlers.content import Content
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.protocol.fields import Metadata

_PLACEHOLDER = re.compile(r"(\{\{ *([\w.]+) *\}\})")


@register("text", label=_("Text"), description=_("Text that you write here."))
class TextHandler(ResourceHandler):
    shared = True
    static = True
    blocking = False
    content_field = "text"

    class Config(BaseModel):
        text: LongText = Field(
            description="In a template, {{ variable }} is replaced by the variable's value."
        )
        choices: dict[str, list[str]] = Field(
            default={}, description="For a template: the values that clients suggest."
        )

    def load(self, config: Config) -> list[str]:
        """The text split at its placeholders, as [literal, placeholder, variable, literal, ...]."""
        return _PLACEHOLDER.split(config.text) if "{{" in config.text else [config.text]

    def read(self, ctx: ReadContext) -> str:
        if (template := ctx.binding.template) is None:
            return str(ctx.config.text)
        parts, params = ctx.binding.loaded.copy(), ctx.params
        for index in range(1, len(parts), 3):
            name, parts[index + 1] = parts[index + 1], ""
            if name in params or name in template.variables:
                value = params.get(name, "")
                parts[index] = value if isinstance(value, str) else "/".join(value)
        ctx.check_size(sum(map(len, parts)))
        return "".join(parts)

    def complete(self, ctx: ReadContext, variable: str, value: str) -> list[str]:
        typed = value.casefold()
        choices = ctx.config.choices.get(variable, ())
        return [choice for choice in choices if choice.casefold().startswith(typed)]

    def check(self, definition: Definition) -> None:
        if len(definition.config.text.encode()) > (limit := conf.current().MAX_CONTENT_BYTES):
            raise InvalidConfig(str(TooLarge(limit)), "text")
        check_variables(definition.config.choices, definition.template, "choices")

    def describe(self, definition: Definition) -> Metadata:
        guess = media.guess_mime_type(definition.address)
        guess = guess if guess and media.is_text(guess) else "text/plain"
        own = front_matter.of_content(definition.config.text, definition.mime_type or guess)
        return _metadata(guess, own)


@register("upload", label=_("Uploaded file"), description=_("A file from your computer."))
class UploadHandler(ResourceHandler):
    shared = True
    static = True
    content_field = "blob"

    class Config(BaseModel):
        blob: File = Field(title="File")

    def read(self, ctx: ReadContext) -> Content:
        ctx.check_size(ctx.config.blob.size)
        return Content.from_file(ctx.config.blob.read(), ctx.mime_type)

    def describe(self, definition: Definition) -> Metadata:
        guess = media.guess_mime_type(definition.address) or media.guess_mime_type(definition.name)
        own = front_matter.Summary()
        if media.base_mime_type(definition.mime_type or guess) == "text/markdown":
            with suppress(ReadError):  # The trial read reports it.
                own = front_matter.file_summary(".md", definition.config.blob.read())
        return _metadata(guess, own)


def _metadata(mime_type: str | None, own: front_matter.Summary) -> Metadata:
    said = {field: value for field, value in own._asdict().items() if value}
    return Metadata(mime_type=mime_type, **said)
