"""E-mail, and web pages that are saved as one MIME file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from email import message_from_bytes, policy
from typing import Any

from mcp_resources.core import media
from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import html
from mcp_resources.extraction.formats.omissions import Omissions
from mcp_resources.extraction.values import Extraction, Job, Section, Unreadable

HEADERS = ("From", "To", "Cc", "Date")
BLIND_COPY = "list(s) of Bcc recipients"
# How far messages may be attached to messages.
DEEPEST = 8


def read(job: Job) -> Extraction:
    data = job.data
    if data.startswith(html.BOMS):
        data = html.decode(data).encode()
    message = message_from_bytes(data.lstrip(), policy=policy.default)
    if not message.keys():
        raise ValueError("it has no headers.")
    omissions = Omissions()
    omissions.hide(BLIND_COPY, "Bcc" in message)
    headers = {name: _header(message, name) for name in ("Subject", *HEADERS)}
    return compose(headers, _parts(job, message, omissions), omissions)


def compose(
    headers: Mapping[str, str], parts: Iterable[Extraction], omissions: Omissions
) -> Extraction:
    """A message from its headers, its bodies and its attachments."""
    subject = " ".join(headers["Subject"].split())
    lines = (f"{name}: {headers[name]}" for name in HEADERS if headers[name])
    return formats.join(
        [plain(subject and f"# {subject}"), plain("\n".join(lines)), *parts], omissions
    )


def plain(text: str) -> Extraction:
    """A part that is only text."""
    return Extraction([Section(text)])


def attachment(job: Job, name: str, kind: str, data: bytes, omissions: Omissions) -> Extraction:
    """An attached file under its name, or the reason why it is not read."""
    try:
        if not (format := formats.identify(name, kind)):
            raise Unreadable("Its format is not known.")
        if job.depth >= DEEPEST:
            raise Unreadable("It is attached too deeply.")
        found = formats.read(format, job._replace(data=data, name=name, depth=job.depth + 1))
    except Unreadable as error:
        return plain(omissions.unread(f"the attachment {name}. {str(error).rstrip('.')}"))
    found.sections.insert(0, Section(f"## Attachment: {name}\n\n"))
    return found


def _header(message: Any, name: str) -> str:
    values = []
    for key, value in message.raw_items():
        if key.lower() == name.lower():
            # The parser of addresses and dates rewrites them, and drops what it finds malformed.
            text = html.decode(value.encode("ascii", "surrogateescape"))
            values.append(str(policy.default.header_fetch_parse("Subject", text)))
    return " ".join(", ".join(values).split())


def _parts(
    job: Job, part: Any, omissions: Omissions, files: Mapping[str, Any] | None = None
) -> Iterator[Extraction]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        data = b"".join(each.as_bytes(policy=policy.compat32) for each in part.get_payload())
        yield attachment(job, name or "message.eml", kind, data, omissions)
    elif kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
        yield plain(omissions.unread("the body, which is encrypted or sealed"))
    elif part.is_multipart():
        children = part.get_payload()
        if kind == "multipart/alternative":
            # A mail program shows the last that it can.
            shown = [
                e for e in children if re.match("text/(html|plain)|multi", e.get_content_type())
            ]
            children = shown[-1:] or children
        elif kind == "multipart/related":
            files = {_address(each): each for each in children[1:]}
            children = [e for e in children if e is children[0] or e.is_attachment()]
        for child in children:
            yield from _parts(job, child, omissions, files)
    elif kind.startswith(("text/", "multipart/")) and not (name or part.is_attachment()):
        text = html.decode(_content(part), part.get_content_charset())
        if kind == "text/html":
            yield html.convert(job, text, lambda source: _content((files or {}).get(source)))
        else:
            yield plain(text)
    elif not kind.endswith("-signature"):
        data = _content(part)
        if media.is_text(kind) and kind != "text/html" and (charset := part.get_content_charset()):
            data = html.decode(data, charset).encode()
        yield attachment(
            job, name or kind, "" if name and formats.identify(name) else kind, data, omissions
        )


def _address(part: Any) -> str:
    return str(part["Content-Location"] or f"cid:{str(part['Content-ID']).strip('<> ')}")


def _content(part: Any) -> bytes:
    if part is None:
        return b""
    # The parser would take "base64 " or "base64 (a comment)" for no encoding at all.
    if header := part["Content-Transfer-Encoding"]:
        part.replace_header("Content-Transfer-Encoding", header.cte)
    return part.get_payload(decode=True) or b""
