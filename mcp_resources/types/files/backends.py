"""The interface that each file back end implements."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from mcp_resources.core.exceptions import ReadError, TimedOut
from mcp_resources.handlers.context import Context

IDLE_SECONDS = 30
"""How long an unused session is kept: less than a firewall takes to forget it silently."""


class Kind(Enum):
    FILE = auto()
    FOLDER = auto()
    OTHER = auto()  # A link, a pipe or a device.


class Item(NamedTuple):
    """A name in a folder. ``stamp`` changes with a file, and is empty if a listing lacks it."""

    name: str
    kind: Kind
    size: int | None = None
    stamp: str = ""


class Denied(ReadError):
    """The back end is there, but denies access to one file or folder."""

    def __init__(self) -> None:
        super().__init__("The back end denies access to it.")


class BackEnd(ABC):
    """A tree of files. Paths are safe, relative and joined by "/"; the empty one is the top.

    Each method blocks, and raises ``NotFound``, ``Denied`` or another ``ReadError``. A back end
    is a frozen value, equal to another for the same tree.
    """

    sees_links: ClassVar[bool] = True
    """``stat`` refuses a path through a link. If not, listings are searched for links."""

    exact: ClassVar[bool] = False
    """Paths are known to be matched exactly, with no folding of case or Unicode form."""

    @abstractmethod
    def stat(self, ctx: Context, path: str) -> tuple[int, str]:
        """The size and stamp of a regular file."""

    @abstractmethod
    def list(self, ctx: Context, path: str) -> Iterable[Item]:
        """What a folder holds."""

    @abstractmethod
    def read(self, ctx: Context, path: str, limit: int) -> bytes:
        """A file's bytes. It may stop as soon as it has ``limit`` of them."""


def check_time(ctx: Context) -> None:
    """Raise if the request was cancelled or its deadline has passed."""
    ctx.check()
    if time.monotonic() > ctx.deadline:
        raise TimedOut(ctx.timeout)


def join(folder: str, name: str) -> str:
    """Two parts of a path, of which either may be empty."""
    return f"{folder.rstrip('/')}/{name}" if folder and name else folder or name
