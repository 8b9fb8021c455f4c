"""Outlook's messages, as [MS-OXMSG] defines them."""

import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import Any

import compressed_rtf
import olefile

from mcp_resources.extraction.formats import eml, html, rtf
from mcp_resources.extraction.formats.omissions import Omissions
from mcp_resources.extraction.values import Extraction, Job

_SUBJECT, _SENT, _RECIPIENT_KIND, _SENDER, _SENDER_ADDRESS = 0x37, 0x39, 0xC15, 0xC1A, 0xC1F
_DELIVERED, _BODY, _RTF, _HTML, _NAME, _ADDRESS = 0xE06, 0x1000, 0x1009, 0x1013, 0x3001, 0x3003
_FILE, _SHORT_NAME, _FILE_NAME, _SMTP_ADDRESS = 0x3701, 0x3704, 0x3707, 0x39FE
_INTERNET_CODE_PAGE, _CODE_PAGE, _SENDER_SMTP_ADDRESS = 0x3FDE, 0x3FFD, 0x5D01
_TO, _CC, _BCC = 1, 2, 3
_CHARSETS = {20127: "ascii", 28591: "latin-1", 28592: "iso8859-2", 20866: "koi8-r", 65001: "utf-8"}


class _Object:
    """A message, a recipient or an attachment."""

    def __init__(self, file: Any, entry: Any, path: str, header: int, charset: str | None) -> None:
        self.file, self.path = file, path
        self.children = {child.name: child for child in entry.kids}
        table = self.stream("__properties_version1.0")[header:]
        rows = struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16])
        self.numbers: dict[int, int] = dict(rows)
        self.charset = self.code_page(_CODE_PAGE) or self.code_page(_INTERNET_CODE_PAGE) or charset

    def code_page(self, tag: int) -> str | None:
        number = self.numbers.get(tag, 0) & 0xFFFF
        return _CHARSETS.get(number, f"cp{number}") if number else None

    def stream(self, name: str) -> bytes:
        return self.file.openstream(self.path + name).read() if name in self.children else b""

    def binary(self, tag: int, kind: str = "0102") -> bytes:
        return self.stream(f"__substg1.0_{tag:04X}{kind}")

    def text(self, *tags: int) -> str:
        for tag in tags:
            if data := self.binary(tag, "001F"):
                return data.decode("utf-16-le", "replace").rstrip("\0")
            if data := self.binary(tag, "001E").rstrip(b"\0"):
                return html.decode(data, self.charset)
        return ""

    def objects(self, prefix: str, header: int = 8) -> Iterator["_Object"]:
        for name, child in sorted(self.children.items()):
            if name.startswith(prefix):
                yield _Object(self.file, child, f"{self.path}{name}/", header, self.charset)


def read(job: Job) -> Extraction:
    file = olefile.OleFileIO(job.data)
    return _message(job, _Object(file, file.root, "", 32, None))


def _message(job: Job, message: _Object) -> Extraction:
    omissions = Omissions()
    people: dict[int, list[str]] = {_TO: [], _CC: [], _BCC: []}
    for each in message.objects("__recip"):
        kind = each.numbers.get(_RECIPIENT_KIND, _TO) & 3 or _TO
        people[kind].append(_person(each.text(_NAME), each.text(_SMTP_ADDRESS, _ADDRESS)))
    omissions.hide(eml.BLIND_COPY, bool(people[_BCC]))
    ticks = message.numbers.get(_SENT) or message.numbers.get(_DELIVERED, 0)
    sent = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
    headers = {
        "Subject": message.text(_SUBJECT),
        "From": _person(message.text(_SENDER), message.text(_SENDER_SMTP_ADDRESS, _SENDER_ADDRESS)),
        "To": ", ".join(people[_TO]),
        "Cc": ", ".join(people[_CC]),
        "Date": format_datetime(sent) if ticks else "",
    }
    parts = [_body(job, message)]
    for each in message.objects("__attach"):
        name = each.text(_FILE_NAME, _SHORT_NAME, _NAME) or "with no name"
        inner = next(each.objects(f"__substg1.0_{_FILE:04X}000D", 24), None)
        if inner and inner.numbers:
            parts += [eml.plain(f"## Attachment: {name}"), _message(job, inner)]
        else:
            parts.append(eml.attachment(job, name, "", each.binary(_FILE), omissions))
    return eml.compose(headers, parts, omissions)


def _person(name: str, address: str) -> str:
    return f"{name} <{address}>".strip() if "@" in address and address != name else name


def _body(job: Job, message: _Object) -> Extraction:
    if data := message.binary(_HTML):
        return html.convert(job, html.decode(data, message.code_page(_INTERNET_CODE_PAGE)))
    if markup := message.text(_HTML):
        return html.convert(job, markup)
    text = message.text(_BODY)
    if data := message.binary(_RTF):
        data = compressed_rtf.decompress(data)
        if b"\\fromhtml" in data[:200]:
            return html.convert(job, rtf.encapsulated_html(data))
        if not (text and b"\\fromtext" in data[:200]):
            return rtf.read(job._replace(data=data))
    return eml.plain(text)
