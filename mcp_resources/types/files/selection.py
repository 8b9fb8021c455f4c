"""Which paths an entry serves, decided with no I/O."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

from pathspec import PathSpec
from pydantic import AfterValidator, BaseModel, Field, ValidationInfo

from mcp_resources.schemas.validation import Encoding
from mcp_resources.types.files.patterns import excluded_by, is_doubtful

_MAX_PATH = 4096
# A name has no path separator, no control character (which could end an FTP command) and no
# lone surrogate.
_NAME = re.compile(r"[^/\\\x00-\x1f\x7f\ud800-\udfff]{1,255}").fullmatch


def is_name(name: str) -> bool:
    """Whether this can be one segment of a path."""
    return name not in (".", "..") and _NAME(name) is not None


def _check_path(path: str) -> str:
    names = [name for name in path.split("/") if name not in ("", ".")]
    if not all(map(is_name, names)):
        raise ValueError('Write a path with "/" between its names, on one line and with no "..".')
    return "/" * path.startswith("/") + "/".join(names)


def _check_pattern(pattern: str, info: ValidationInfo) -> str:
    # Only a typed line has no context. One that is stored or was exported has to stay valid.
    if info.context is None and is_doubtful(pattern):
        raise ValueError(
            f'Write one pattern a line, without quotes and with "/" between names: {pattern}. '
            'Put "\\" before a space, comma, semicolon, bar or quote that is part of a name.'
        )
    if not pattern.strip() or pattern.startswith(("!", "#")):
        raise ValueError('A pattern cannot be empty. Put "\\" before a leading "!" or "#".')
    try:
        _spec(pattern)
    except (ValueError, re.error):
        raise ValueError(f'"{pattern}" is not a pattern, such as "*.md" or "drafts/".') from None
    return pattern


RelativePath = Annotated[str, Field(max_length=_MAX_PATH), AfterValidator(_check_path)]
_Pattern = Annotated[str, Field(max_length=255), AfterValidator(_check_pattern)]


class FileConfig(BaseModel):
    """The fields that choose and decode a folder's files. Put it first among a config's bases."""

    include: list[_Pattern] = Field(
        default=[], description="If given, only files that match. Patterns as in .gitignore: *.md"
    )
    exclude: list[_Pattern] = Field(
        default=[], description="Files and folders to leave out, such as drafts/ or *.key"
    )
    dotfiles: bool = Field(
        default=False, title="Serve dotfiles", description="Names that start with a dot, as .env"
    )
    # Left out while empty, so that a config that was stored without it keeps its digest.
    encoding: Encoding = Field(
        default="",
        exclude_if=lambda name: not name,
        description="Of the text files that are not Unicode, such as windows-1252. "
        "If empty, it is detected.",
    )


class Selection:
    """A config's rules. Letter case and Unicode form make no difference to a pattern."""

    def __init__(self, config: FileConfig) -> None:
        self._dotfiles = config.dotfiles
        self._include = _compile(tuple(config.include)) if config.include else None
        self._exclude = _exclusions(tuple(config.exclude)) if config.exclude else None

    def has(self, path: str, *, folder: bool = False) -> bool:
        """Whether an untrusted path is safe, and selected along with every folder above it."""
        if len(path) > _MAX_PATH:
            return False
        *parents, name = path.split("/")
        above = ""
        for parent in parents:
            if not self.includes(above, parent, folder=True):
                return False
            above += f"{parent}/"
        return self.includes(above, name, folder=folder)

    def excludes(self, path: str, *, folder: bool) -> bool:
        """Whether an ``exclude`` pattern matches a path, or a folder above it."""
        return self._exclude is not None and self._exclude.match_file(fold(path) + "/" * folder)

    def includes(self, above: str, name: str, *, folder: bool) -> bool:
        """Whether a name is selected. ``above`` is its folder's path, ending in "/"."""
        if not is_name(name) or (name[0] == "." and not self._dotfiles):
            return False
        if len(above) + len(name) > _MAX_PATH:
            return False
        if self.excludes(path := above + name, folder=folder):
            return False
        return folder or self._include is None or self._include.match_file(fold(path))


def fold(text: str) -> str:
    """Text without its letter case, in one Unicode form."""
    return unicodedata.normalize("NFC", text).casefold()


@lru_cache(maxsize=1024)
def _exclusions(lines: tuple[str, ...]) -> PathSpec[Any]:
    return _compile(tuple(each for line in lines for each in excluded_by(line)))


@lru_cache(maxsize=1024)
def _compile(patterns: tuple[str, ...]) -> PathSpec[Any]:
    found: list[Any] = []
    for pattern in dict.fromkeys(patterns):
        # The whole line is valid, but a piece of it need not be.
        with suppress(ValueError, re.error):
            found += _spec(pattern).patterns
    return PathSpec(found)


def _spec(pattern: str) -> PathSpec[Any]:
    # "./drafts" would match nothing, and so exclude nothing.
    return PathSpec.from_lines("gitignore", [re.sub(r"^\./", "/", fold(pattern.strip()))])
