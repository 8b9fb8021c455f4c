"""Which files a bundle can hold. Each check raises a ``ValueError`` that names the file."""

from django.utils.translation import gettext as _

from mcp_resources.core import conf
from mcp_resources.core.exceptions import TooLarge
from mcp_resources.handlers.bundle_files import Files
from mcp_resources.types.files.selection import is_name

MAX_PATH = 1024


def check_path(path: str) -> None:
    """Refuse a path that leaves the bundle, or that no URI could name."""
    names, shown = path.split("/"), printable(path)
    if path.startswith("/") or ".." in names or names[0][1:] == ":":
        raise ValueError(_('"%s" leaves the folder.') % shown)
    if len(path) > MAX_PATH or not all(map(is_name, names)):
        message = _(
            '"%(path)s" cannot be a path. Put "/" between names of 1 to 255 characters, with no '
            "backslash or control character, and at most %(limit)d characters in all."
        )
        raise ValueError(message % {"path": shown, "limit": MAX_PATH})


def printable(path: str) -> str:
    """A path as an error can show it."""
    return "".join(each if each.isprintable() else "\ufffd" for each in path[:300])


class Tally:
    """Counts files as they come, so that one too many is refused before it is read."""

    def __init__(self) -> None:
        self._limits = conf.current()
        self._count = self._size = 0

    def add(self, path: str, size: int) -> None:
        """Check one more file's path and size."""
        check_path(path)
        limits = self._limits
        self._count += 1
        self._size += size
        if size > limits.MAX_CONTENT_BYTES:
            raise ValueError(f'"{path}": {TooLarge(limits.MAX_CONTENT_BYTES)}')
        if self._size > limits.MAX_UNPACKED_BYTES:
            message = _('With "%(path)s", the files pass the limit of %(limit)s bytes in all.')
            raise ValueError(message % {"path": path, "limit": f"{limits.MAX_UNPACKED_BYTES:,}"})
        if self._count > limits.MAX_CHILDREN:
            message = _('With "%(path)s", there are more than %(limit)s files.')
            raise ValueError(message % {"path": path, "limit": f"{limits.MAX_CHILDREN:,}"})


def check_files(files: Files) -> Files:
    """Check every path and the limits, unless the files passed when they were stored."""
    if files.is_stored:
        return files
    tally = Tally()
    for path, member in files.members.items():
        tally.add(path, member.size)
        folder = path
        while folder := folder.rpartition("/")[0]:
            if folder in files.members:
                raise ValueError(_('"%s" is both a file and a folder.') % folder)
    return files
