"""URIs: which are valid, and when two are the same (RFC 3986)."""

import posixpath
import re
from urllib.parse import quote, unquote

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.\-]*")
_FORBIDDEN = re.compile(r'[\s\x00-\x1f\x7f-\x9f"<>\\^`{|}]|%(?![0-9A-Fa-f]{2})')
_RESERVED = ":/?#[]@!$&'()*+,;="
_NORMAL = re.compile(r"[a-z][a-z0-9+.\-]*:[\w.~\-:/?#\[\]@!$&'()*+,;=]*", re.ASCII).fullmatch
# Escapes that are normal already are passed over, since a prompt's URI can have very many.
_ESCAPE = re.compile(
    r"%(?![0189A-F][0-9A-F]|2[0-9A-CF]|3[A-F]|[46]0|5[B-E]|7[B-DF])([0-9A-Fa-f]{2})?"
)
_OCTETS = [quote(bytes([octet]), safe="") for octet in range(256)]


def check(uri: str) -> str:
    """Return the URI, or raise ``ValueError`` with what it lacks."""
    scheme, colon, _ = uri.partition(":")
    if not colon or not scheme or "/" in scheme:
        raise ValueError(f'"{uri}" has no scheme: a URI starts with one, as in "docs://guide".')
    if not _SCHEME.fullmatch(scheme):
        raise ValueError(
            f'"{scheme}" is not a valid URI scheme: start with a letter, '
            'then use letters, digits, "+", "-" or ".".'
        )
    if found := _FORBIDDEN.search(uri):
        raise ValueError(f'A URI cannot hold {found[0]!r}: write it as "{quote(found[0])}".')
    return uri


def normalise(uri: str) -> str:
    """The canonical form that resolution uses: ``DOCS://%73é`` is ``docs://s%C3%A9``."""
    if _NORMAL(uri):
        return uri
    scheme, colon, rest = uri.partition(":")
    return normalise_escapes(scheme.lower() + colon + rest)


def normalise_escapes(text: str) -> str:
    """Escape what a URI cannot hold, and unescape what needs no escape (section 6.2.2)."""
    return _ESCAPE.sub(
        lambda found: _OCTETS[int(found[1] or "25", 16)], quote(text, safe=_RESERVED + "%")
    )


def fold(uri: str) -> str:
    """What a back end may take a normalised URI for, once it has decoded the variables.

    ``docs://hr%2Fpay``, ``docs://hr//pay`` and ``docs://x/../hr/pay`` are different URIs that
    all fold to ``docs://hr/pay``.
    """
    scheme, colon, rest = uri.partition(":")
    if "%" in rest:
        rest = quote(unquote(rest).replace("\\", "/"), safe=_RESERVED)
    path = rest.lstrip("/")
    if not ("//" in path or "/." in path or path.startswith(".") or rest.startswith("///")):
        return scheme + colon + rest.removesuffix("/")
    slashes = rest[: min(len(rest) - len(path), 2)]
    return scheme + colon + slashes + posixpath.normpath("/" + path)[1:]


def is_text(uri: str) -> bool:
    """Whether a URI's escapes decode to text with no NUL, as a variable's value must."""
    try:
        return "\x00" not in unquote(uri, errors="strict")
    except UnicodeDecodeError:
        return False
