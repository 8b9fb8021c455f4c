"""EPUB books: their chapters are web pages."""

import re
from functools import partial
from html import escape

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import html
from mcp_resources.extraction.formats.package import Package, attribute, find
from mcp_resources.extraction.values import Extraction, Job, Unreadable

# XHTML closes any empty element in this way, which an HTML parser takes for an opening tag.
_SELF_CLOSED = re.compile(r"<(?!br|hr|img)([\w:]+)(\s[^<>]*)?/>")


def read(job: Job) -> Extraction:
    package, book = Package(job), html.Book(job)
    name = attribute(find(package.required("META-INF/container.xml"), "rootfile")[0], "full-path")
    contents = package.required(name)
    files = {e.get("id"): package.resolve(name, e.get("href", "")) for e in find(contents, "item")}
    locked = find(package.xml("META-INF/encryption.xml"), "CipherReference")
    chapters = [files.get(each.get("idref"), "") for each in find(contents, "itemref")]
    if {package.resolve("", each.get("URI", "")) for each in locked} & set(chapters):
        raise Unreadable(formats.ENCRYPTED)

    def load(base: str, reference: str) -> bytes | None:
        return package.parts.get(package.resolve(base, reference))

    credits = (escape(each.text or "") for each in find(contents, "title", "creator"))
    book.add("".join(f"<p>{each}</p>" for each in credits), partial(load, name))
    for number, chapter in enumerate(chapters, 1):
        data = package.parts.get(chapter)
        if data is None or formats.identify(chapter) == "image":
            markup = book.omissions.unread(f"chapter {number}, which is missing or is a picture")
        else:
            formats.check_tags(job, data.count(b"<"))
            markup = _SELF_CLOSED.sub(r"<\1\2></\1>", html.decode(data))
        book.add(markup, partial(load, chapter), titled=False)
    return book.convert()
