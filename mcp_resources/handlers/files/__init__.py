"""What ``directory``, ``storage``, ``ftp`` and ``sftp`` share. Each adds only a ``BackEnd``."""

from mcp_resources.handlers.files.back_ends import BackEnd, Item, Kind
from mcp_resources.handlers.files.folders import FileInfo, Folder
from mcp_resources.handlers.files.handler import FileHandler
from mcp_resources.handlers.files.selection import FileConfig, RelativePath

__all__ = [
    "BackEnd",
    "FileConfig",
    "FileHandler",
    "FileInfo",
    "Folder",
    "Item",
    "Kind",
    "RelativePath",
]
