"""MIME types of files, and their bytes as text."""

import hashlib
import mimetypes
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any

import filetype

# What Python's own table lacks in a supported version, or gives to another format.
_EXTENSIONS = {
    ".docm": "application/vnd.ms-word.document.macroEnabled.12",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".dotx": "application/vnd.openxmlformats-officedocument.wordprocessingml.template",
    ".epub": "application/epub+zip",
    ".gz": "application/gzip",
    ".ipynb": "application/x-ipynb+json",
    ".js": "text/javascript",
    ".jsonl": "application/jsonl",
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
_TEXT_SUBTYPES = {
    *("graphql", "javascript", "json", "jsonl", "sql", "toml", "xml", "yaml"),
    *("x-csh", "x-latex", "x-ndjson", "x-sh", "x-tcl", "x-tex", "x-yaml"),
}


@cache
def _types() -> dict[str, str]:
    # A fresh MimeTypes ignores the machine's mime.types, so every replica agrees.
    return mimetypes.MimeTypes().types_map[True] | _EXTENSIONS


def guess_mime_type(name: str) -> str | None:
    """The MIME type that a file name's extension stands for, in any letter case."""
    return _types().get(PurePosixPath(name).suffix.lower())


def base_mime_type(mime_type: str | None) -> str:
    """A MIME type in lower case, without its parameters."""
    return (mime_type or "").partition(";")[0].strip().lower()


def is_text(mime_type: str) -> bool:
    """Whether content of this MIME type is text."""
    kind, _, subtype = base_mime_type(mime_type).partition("/")
    return kind == "text" or subtype.rpartition("+")[2] in _TEXT_SUBTYPES


def has_signature(mime_type: str) -> bool:
    """Whether files of this MIME type can be told by their first bytes."""
    return filetype.get_type(mime=base_mime_type(mime_type)) is not None


def identify(data: bytes, name: str, presumed: str | None) -> str | None:
    """A file's MIME type, by its signature or else its name. ``presumed`` is kept if it fits."""
    signed: str | None = filetype.guess_mime(data)
    # Some signatures are letters that a text can start with, such as "BM" for a bitmap.
    if signed not in (None, "application/pdf") and decode_text(data) is not None:
        signed = None
    named, kind = guess_mime_type(name), base_mime_type(presumed)
    if signed == "application/zip":  # Many formats are ZIP archives inside.
        found = named or (kind if kind.startswith("application/vnd.") or "zip" in kind else signed)
    elif signed:
        found = signed
    elif kind and not has_signature(kind):
        # If no extension stands for a type, someone chose it over what the file's name says.
        found = named if named and kind in _types().values() else kind
    else:
        found = named or ("application/octet-stream" if decode_text(data) is None else "text/plain")
    return presumed if found == kind else found


@lru_cache(2**14)
def _cached_guess(digest: bytes) -> dict[str, Any]:
    """The cache slot for a detected encoding, which publishing, indexing and reading all need."""
    return {}


def decode_text(data: bytes, min_confidence: float = 0) -> str | None:
    """A file's text, in whatever encoding it was saved, or None if it is binary."""
    import chardet  # Loads its models, which no management command should wait for.

    guess = _cached_guess(hashlib.sha256(data).digest())
    if not guess:
        guess |= chardet.detect(
            data,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            prefer_superset=True,
            max_bytes=len(data) + 1,
        )
    encoding = guess["encoding"] if not data or guess["confidence"] >= min_confidence else None
    try:
        return data.decode(encoding) if encoding else None
    except UnicodeDecodeError:
        return None
