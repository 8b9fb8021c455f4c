"""What ``directory``, ``storage``, ``ftp`` and ``sftp`` share. Each adds only a ``BackEnd``."""

from mcp_resources.types.files.backends import BackEnd, Item, Kind
from mcp_resources.types.files.folders import FileInfo, Folder
from mcp_resources.types.files.handler import FileHandler
from mcp_resources.types.files.selection import FileConfig, RelativePath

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
