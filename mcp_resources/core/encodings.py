"""Bytes as text. chardet names the encoding, and this module says when to believe it."""

import codecs
import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from mcp_resources.core.exceptions import AmbiguousEncoding

WESTERN = "cp1252"
# What a file is guessed to be in, unless the site says. The rarer Western ones would only take
# files from Windows-1252, and read ½ as œ.
COMMON = (
    *(WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs", "euc_jis_2004", "shift_jis_2004"),
    *("koi8-r", "koi8-u", "cp866", "iso8859-2", "iso8859-5", "iso8859-7"),
)
COLOUR_CODE = r"\x1b(?:\(B\x1b)?\[[0-9;:]*[mK](?:\x1b\(B)?"

# Below this, a guess rests on a few symbols, which neighbouring code pages spell alike.
_CONFIDENT = 0.1
# From this up, the file is Unicode or declares its encoding.
_CERTAIN = 0.8
# What these names mean in practice (WHATWG Encoding, section 4.2).
_SUPERSETS = {
    "ascii": WESTERN,
    "iso8859-1": WESTERN,
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_COLOUR_CODE = re.compile(COLOUR_CODE.encode())


class _Guess(NamedTuple):
    encoding: str | None
    confidence: float


@lru_cache(256)
def codec(name: str) -> str | None:
    """Python's name for a text encoding, or None if there is no such encoding."""
    from chardet.registry import lookup_encoding

    try:
        found = codecs.lookup(name.lower().replace("windows-", "cp")).name
    except (LookupError, ValueError):
        return None
    return _SUPERSETS.get(found, found) if lookup_encoding(found) else None


def check(name: str) -> str:
    """Return an encoding's name as it is, or raise ``ValueError`` if there is no such encoding."""
    if name and codec(name) is None:
        raise ValueError(f'There is no encoding "{name}". Use a name such as windows-1252.')
    return name


def decode(
    data: bytes, charset: str | None = None, listed: Sequence[str] = (), *, doubtful: bool = False
) -> str | None:
    """A file's text, or None if it is binary. Raises ``AmbiguousEncoding``.

    Unicode is always recognised. After it come ``charset``, the file's own declaration, and the
    ``listed`` encodings. With ``doubtful``, nothing else says that the file is text.
    """
    named = codec(charset) if charset else None
    encoding, confidence = _guess(data, tuple(listed) or COMMON)
    if encoding is None:
        return None
    if named and named != "utf-8" and not (encoding.startswith("utf") and confidence >= _CERTAIN):
        encoding, is_given = named, True
    elif doubtful and data and confidence < _CONFIDENT:
        return None
    else:
        is_given = len(listed) == 1
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise AmbiguousEncoding(encoding if is_given else None) from None
    # A guess that reads the same as Windows-1252 is a guess at Windows-1252.
    if not is_given and confidence < _CONFIDENT and text != data.decode(WESTERN, "replace"):
        raise AmbiguousEncoding
    return text


def is_text(data: bytes) -> bool:
    """Whether the bytes are text in any encoding, known or not."""
    return _guess(data, COMMON).encoding is not None


@lru_cache(2**14)
def _cached_guess(digest: bytes, candidates: tuple[str, ...]) -> list[_Guess]:
    """The cache slot for a file's guess, which publishing, indexing and reading all need."""
    return []


def _guess(data: bytes, candidates: tuple[str, ...]) -> _Guess:
    import chardet  # Loads its models, which no management command should wait for.

    slot = _cached_guess(hashlib.sha256(data).digest(), candidates)
    if not slot:
        # It is asked about every encoding, since it would ignore a declaration of any other.
        ranking = chardet.detect_all(
            _COLOUR_CODE.sub(b"", data),  # It takes a log that is full of them for binary.
            ignore_threshold=True,
            exclude_encodings=["utf-7", "hz"],  # Plain text can spell their escapes by chance.
            compat_names=False,
            max_bytes=len(data) + 1,
        )
        guesses = [_Guess(each["encoding"], each["confidence"]) for each in ranking]
        slot.append(_best(guesses, candidates))
    return slot[0]


def _best(guesses: list[_Guess], candidates: tuple[str, ...]) -> _Guess:
    from chardet.registry import lookup_encoding

    encoding, confidence = guesses[0]
    if encoding is None or confidence >= _CERTAIN:
        return _Guess(encoding and codec(encoding), confidence)
    names = {lookup_encoding(name): name for name in filter(None, map(codec, candidates))}
    for encoding, confidence in guesses:
        if name := names.get(lookup_encoding(encoding or "")):
            return _Guess(name, confidence)
    return _Guess(next(iter(names.values())), 0)
