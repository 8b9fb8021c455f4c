"""The ``upload`` type: a file kept by its SHA-256."""

from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import media
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import File
from mcp_resources.handlers.content import Content
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.protocol.fields import Metadata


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
        return Metadata(mime_type=guess)
