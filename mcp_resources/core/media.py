"""MIME types of files, and their bytes as text."""

import mimetypes
import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import PurePosixPath

from mcp_resources.core import conf, encodings
from mcp_resources.core.exceptions import AmbiguousEncoding

# What Python's own table lacks in a supported version, or gives to another format.
_EXTENSIONS = {
    ".docm": "application/vnd.ms-word.document.macroEnabled.12",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".dotx": "application/vnd.openxmlformats-officedocument.wordprocessingml.template",
    ".epub": "application/epub+zip",
    ".gz": "application/gzip",
    ".ini": "text/plain",
    ".ipynb": "application/x-ipynb+json",
    ".js": "text/javascript",
    ".jsonl": "application/jsonl",
    ".log": "text/plain",
    ".markdown": "text/markdown",
    ".md": "text/markdown",
    ".msg": "application/vnd.ms-outlook",
    ".odp": "application/vnd.oasis.opendocument.presentation",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".odt": "application/vnd.oasis.opendocument.text",
    ".ppsx": "application/vnd.openxmlformats-officedocument.presentationml.slideshow",
    ".pptm": "application/vnd.ms-powerpoint.presentation.macroEnabled.12",
    ".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ".rst": "text/x-rst",
    ".rtf": "application/rtf",
    ".sql": "application/sql",
    ".toml": "application/toml",
    ".webp": "image/webp",
    ".xhtml": "application/xhtml+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.12",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}
_TEXT_NAMES = {
    *("authors", "changelog", "changes", "contributing", "copying", "licence", "license"),
    *("news", "notice", "readme", "todo"),
}
_CHARSET = re.compile(r' *; *charset="?([^";\s]+)"?', re.IGNORECASE)
_TEXT_SUBTYPES = {
    *("graphql", "javascript", "json", "jsonl", "sql", "toml", "xml", "yaml"),
    *("x-csh", "x-latex", "x-ndjson", "x-sh", "x-tcl", "x-tex", "x-yaml"),
}


@cache
def _types() -> dict[str, str]:
    # A fresh MimeTypes ignores the machine's mime.types, so every replica agrees.
    return mimetypes.MimeTypes().types_map[True] | _EXTENSIONS


@lru_cache(16)
def guess_mime_type(name: str) -> str | None:
    """The MIME type that a file's extension, or a name like README, stands for in any case."""
    path = PurePosixPath(name.lower())
    return "text/plain" if path.name in _TEXT_NAMES else _types().get(path.suffix)


def base_mime_type(mime_type: str | None) -> str:
    """A MIME type in lower case, without its parameters."""
    return (mime_type or "").partition(";")[0].strip().lower()


def charset(mime_type: str | None) -> str:
    """The encoding that a MIME type names, or nothing."""
    return found[1] if (found := _CHARSET.search(mime_type or "")) else ""


def with_charset(mime_type: str, encoding: str) -> str:
    """A MIME type that names this encoding in place of any other."""
    return f"{_CHARSET.sub('', mime_type)}; charset={encoding}"


def is_text(mime_type: str) -> bool:
    """Whether content of this MIME type is text."""
    kind, _, subtype = base_mime_type(mime_type).partition("/")
    return kind == "text" or subtype.rpartition("+")[2] in _TEXT_SUBTYPES


def has_signature(mime_type: str) -> bool:
    """Whether files of this MIME type can be told by their first bytes."""
    import filetype  # A site's handlers import this module in django.setup().

    return filetype.get_type(mime=base_mime_type(mime_type)) is not None


def identify(data: bytes, name: str, presumed: str | None) -> str | None:
    """A file's MIME type, by its signature or else its name. ``presumed`` is kept if it fits."""
    import filetype

    signed: str | None = filetype.guess_mime(data)
    # Some signatures are letters that a text can start with, such as "BM" for a bitmap.
    if signed not in (None, "application/pdf") and encodings.is_text(data):
        signed = None
    named, kind = guess_mime_type(name), base_mime_type(presumed)
    if signed == "application/zip":  # Many formats are ZIP archives inside.
        found = named or (kind if kind.startswith("application/vnd.") or "zip" in kind else signed)
    elif signed:
        found = signed
    elif kind and not has_signature(kind) and (not is_text(kind) or encodings.is_text(data)):
        # If no extension stands for a type, someone chose it over what the file's name says.
        found = named if named and kind in _types().values() else kind
    else:
        found = named or ("text/plain" if encodings.is_text(data) else "application/octet-stream")
    return presumed if found == kind else found


def read_text(data: bytes, encoding: str = "", *, doubtful: bool = False) -> str | None:
    """A file's text on this site, or None if it is binary. Raises ``AmbiguousEncoding``."""
    return encodings.decode(data, encoding, conf.current().TEXT_ENCODINGS, doubtful=doubtful)


def decode_text(data: bytes, encoding: str = "", *, doubtful: bool = False) -> str | None:
    """The same, but None if the encoding is ambiguous too."""
    with suppress(AmbiguousEncoding):
        return read_text(data, encoding, doubtful=doubtful)
    return None
