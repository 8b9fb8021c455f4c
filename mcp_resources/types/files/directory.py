"""The ``directory`` type: files on the server's disk, under ``DIRECTORY_ROOTS``."""

import os
from typing import Any

from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import conf
from mcp_resources.core.exceptions import ReadError
from mcp_resources.handlers.registry import register
from mcp_resources.types.files import BackEnd, FileConfig, FileHandler
from mcp_resources.types.files.disk import Disk


class _Location(BaseModel):
    path: str = Field(
        max_length=4096,
        description="A file, or for a template a folder. A relative path starts at the first root.",
    )


@register("directory", label=_("Server folder"), description=_("Files on the server's disk."))
class DirectoryHandler(FileHandler):
    class Config(FileConfig, _Location):
        pass

    def split(self, path: str) -> tuple[str, str]:
        return os.path.split(path)

    def locate(self, config: Any, loaded: None, folder: str) -> tuple[BackEnd, str]:
        # Resolved at every call, since a link on the way may have been pointed elsewhere.
        roots = [os.path.realpath(root) for root in conf.current().DIRECTORY_ROOTS if root]
        if roots:
            real = os.path.realpath(os.path.join(roots[0], folder))
            if os.path.join(real, "").startswith(tuple(os.path.join(root, "") for root in roots)):
                return Disk(real), ""
        raise ReadError(translate("The path is outside the folders that DIRECTORY_ROOTS allows."))
