"""Read the files of an operator's ZIP. Nothing is ever written to disk."""

import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import IO, NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.handlers.skills import SKILL_FILE
from mcp_resources.types.bundle import limits

_ENCRYPTED, _UTF_8_NAME = 0x1, 0x800
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, UnicodeError)
# What Finder and Explorer put among a user's files.
_LITTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini"}


class Unpacked(NamedTuple):
    """A ZIP's files by path, and the dotfiles that were left out."""

    files: dict[str, bytes]
    dotfiles: list[str]


def unpack(file: IO[bytes], *, dotfiles: bool = False) -> Unpacked:
    """Every file in a ZIP. One bad path, link or excess refuses it all, before any is read."""
    try:
        with zipfile.ZipFile(file) as archive:
            chosen, skipped = _choose(archive.infolist(), dotfiles)
            return Unpacked({path: _read(archive, path, chosen[path]) for path in chosen}, skipped)
    except _DAMAGED:
        raise ValidationError(_("This is not a ZIP, or it is damaged.")) from None
    except ValueError as error:
        raise ValidationError(str(error)) from None


def without_wrapper(files: dict[str, bytes], present: Collection[str] = ()) -> dict[str, bytes]:
    """Take off the one folder that holds everything, which is how a folder is zipped.

    It stays if it is a skill, whose folder is its name, or a folder among the ``present`` paths.
    """
    top = next(iter(files)).partition("/")[0] + "/"
    if not all(path.startswith(top) for path in files):
        return files
    is_skill = top + SKILL_FILE in files and SKILL_FILE not in present
    if is_skill or any(path.startswith(top) for path in present):
        return files
    return {path.removeprefix(top): data for path, data in files.items()}


def _choose(
    listed: list[zipfile.ZipInfo], dotfiles: bool
) -> tuple[dict[str, zipfile.ZipInfo], list[str]]:
    chosen: dict[str, zipfile.ZipInfo] = {}
    skipped, tally = [], limits.Tally()
    for info in listed:
        path = _path(info)
        if not path:
            continue
        limits.check_path(path.removesuffix("/"))
        names = path.lower().split("/")
        if path.endswith("/") or _LITTER.intersection(names) or names[-1].startswith("._"):
            continue
        if not dotfiles and any(name.startswith(".") for name in names):
            skipped.append(path)
        elif stat.S_ISLNK(info.external_attr >> 16):
            raise ValueError(_('"%s" is a link. Put the file itself in its place.') % path)
        elif chosen.setdefault(path, info) is not info:
            raise ValueError(_('"%s" is in the ZIP twice.') % path)
        else:
            tally.add(path, info.file_size)
    if not chosen:
        raise ValueError(_("There are no files in it, dotfiles apart."))
    return chosen, skipped


def _path(info: zipfile.ZipInfo) -> str:
    # Python takes a name from the Unicode field, if there is one, and else cuts it at a NUL.
    name = info.orig_filename if "\0" in info.orig_filename else info.filename
    if not info.flag_bits & _UTF_8_NAME and name == info.orig_filename:
        name = _unmarked_name(name.encode("cp437"))
    # PowerShell writes backslashes, and macOS an accent apart from its letter.
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _unmarked_name(raw: bytes) -> str:
    """macOS writes UTF-8 and does not say so. Explorer writes in a code page that it omits."""
    with suppress(UnicodeDecodeError):
        return raw.decode()
    name = raw.decode("cp437")
    # The American and the Western European code pages agree on the common accented letters.
    if name == raw.decode("cp850") and all(each.isascii() or each.isalpha() for each in name):
        return name
    message = _('The ZIP does not say how the name "%s" is encoded. Upload the folder instead.')
    raise ValueError(message % limits.printable(raw.decode("ascii", "replace")))


def _read(archive: zipfile.ZipFile, path: str, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & _ENCRYPTED:
        raise ValueError(_('"%s" is protected by a password.') % path)
    # With any other method, zipfile cannot stop at the declared size.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(_('"%s" is not compressed with Deflate. Zip it again with that.') % path)
    try:
        with archive.open(info) as member:
            return member.read(info.file_size + 1)
    except _DAMAGED:
        raise ValueError(_('"%s" is damaged in the ZIP.') % path) from None
