"""A document's true format. Office opens RTF that is named ".doc", and HTML named ".xls"."""

import re
from io import BytesIO
from zipfile import ZipFile

import olefile

from mcp_resources.extraction import formats
from mcp_resources.extraction.values import Unreadable

_STREAMS = {"worddocument": "doc", "workbook": "xls", "book": "xls", "powerpoint document": "ppt"}
_STREAMS["__properties_version1.0"] = "msg"
_PARTS = {"word/": "docx", "xl/": "xlsx", "ppt/": "pptx", "content.xml": "odf"}
_PARTS["meta-inf/container.xml"] = "epub"
_STARTS = {
    "pdf": re.compile(rb"%PDF-"),
    "rtf": re.compile(rb"\{\\rtf"),
    "eml": re.compile(rb"MIME-Version:", re.I),
    "html": re.compile(rb"(<\?xml[^>]*>\s*)?<(!doctype html|html|head|meta|table|body|div)", re.I),
}


def true_format(named: str, data: bytes) -> str:
    """The format that a file's content shows, or else the one that it is named as."""
    if data.startswith(olefile.MAGIC[:4]):
        streams = {each.name.lower() for each in olefile.OleFileIO(data).root.kids}
        if "encryptedpackage" in streams:
            raise Unreadable(formats.ENCRYPTED)
        return next((format for name, format in _STREAMS.items() if name in streams), named)
    if data.startswith(b"PK\x03\x04"):
        names = [name.lower() for name in ZipFile(BytesIO(data)).namelist()]
        found = (f for start, f in _PARTS.items() if any(n.startswith(start) for n in names))
        return next(found, named)
    start = data[:1024].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    for format, pattern in _STARTS.items():
        # A page under the name of a PDF is the error that its download gave.
        if pattern.match(start) and named in ("doc", "xls", "rtf", format):
            return format
    # Windows gives Excel's type to CSV files, and Word opens any text.
    return "text" if named in ("doc", "xls", "rtf") else named
