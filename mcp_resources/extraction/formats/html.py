"""Web pages. The converter reads HTML only as the chapter of a book, so a page becomes one."""

import base64
import binascii
import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lxml import etree

from mcp_resources.core import encodings
from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import converter, html_blocks, notation, stylesheets, text
from mcp_resources.extraction.formats.omissions import COMMENT, HIDDEN_TEXT, Omissions
from mcp_resources.extraction.formats.package import enclose, pack, parse, remove
from mcp_resources.extraction.values import Extraction, Job

# The converter refuses a deeper tree.
DEEPEST = 200

Loader = Callable[[str], bytes | None]

BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_KEPT_ATTRIBUTES = {
    *("alt", "src", "href", "type", "start", "value", "reversed", "colspan", "rowspan"),
    *("display", "encoding", "open", "close", "separators", "mathvariant", "linethickness"),
}
_UNSHOWN = ("script", "style", "template", "noscript", "head", "datalist", "rp")
_SCRIPTS = {"sup": notation.RAISED, "sub": notation.LOWERED}
_WORKED_SUMS = ("mlongdiv", "mstack", "m:mlongdiv", "m:mstack")
_BOOK = {
    "mimetype": b"application/epub+zip",
    "META-INF/container.xml": (
        b'<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
        b'<rootfile full-path="book.opf"/></rootfiles></container>'
    ),
}


def read(job: Job) -> Extraction:
    formats.check_tags(job, job.data.count(b"<"))
    return convert(job, text.decode(job.data, job.encoding, job.site_encodings))


def decode(data: bytes, charset: str | None = None) -> str:
    """A part of a message or a book, in the ``charset`` that its container gives it."""
    if charset and not data.startswith(BOMS) and (name := encodings.codec(charset)):
        with suppress(UnicodeDecodeError):  # Mail programs do mislabel their parts.
            return data.decode(name)
    return text.decode(data)


def convert(job: Job, markup: str, load: Loader = lambda source: None) -> Extraction:
    """Read a page. ``load`` gives a file that the page refers to, if the document holds it."""
    book = Book(job)
    book.add(markup, load)
    return book.convert()


class Book:
    """Pages, as a browser shows them, that are read as one document."""

    def __init__(self, job: Job) -> None:
        self.job, self.omissions = job, Omissions()
        self._chapters: dict[str, bytes] = {}
        self._images: dict[str, bytes] = {}

    def add(self, markup: str, load: Loader, *, titled: bool = True) -> None:
        """Add a page, under its title if it is ``titled``."""
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_pis=True)
        markup = re.sub(r"^\s*<\?xml[^>]*>|</(?:body|html)\s*>", "", markup, flags=re.I)
        root = parse(_NOT_XML.sub("", f"{markup}<br>").encode(), parser)
        body = etree.Element("body")
        if titled and (title := root.findtext("head/title")):
            etree.SubElement(body, "p").text = title
        self._remove_hidden(root, load)
        self._prepare(root, load)
        root.tag = "div"
        body.append(root)
        if any(error.level_name == "FATAL" for error in parser.error_log):
            words = self.omissions.unread("the rest of the page, which is nested too deeply")
            etree.SubElement(body, "p").text = words
        _simplify(body)
        page = b'<html xmlns="http://www.w3.org/1999/xhtml">%s</html>'
        self._chapters[f"{len(self._chapters)}.xhtml"] = page % etree.tostring(
            body, encoding="utf-8"
        )

    def convert(self) -> Extraction:
        """The text and figures of all the pages."""
        item = '<item id="{0}" href="{0}" media-type="application/xhtml+xml"/>'.format
        contents = (
            '<package xmlns="http://www.idpf.org/2007/opf">'
            f"<manifest>{''.join(map(item, self._chapters))}</manifest><spine>"
            + "".join(f'<itemref idref="{name}"/>' for name in self._chapters)
            + "</spine></package>"
        )
        data = pack(_BOOK | {"book.opf": contents.encode()} | self._chapters | self._images)
        return converter.convert(self.job, data, "epub", self.omissions)

    def _remove_hidden(self, root: Any, load: Loader) -> None:
        self.omissions.hide(COMMENT, sum(1 for _comment in root.iter(etree.Comment)))
        hidden = stylesheets.apply(root, load)
        etree.strip_elements(root, etree.Comment, *_UNSHOWN, with_tail=False)
        for each in hidden:
            self.omissions.hide(HIDDEN_TEXT, any(map(str.strip, each.itertext())))
            remove(each)

    def _prepare(self, root: Any, load: Loader) -> None:
        for each in root.iter(*_SCRIPTS):
            # A link in it is a footnote's, and the link's address would be raised too.
            etree.strip_tags(each, "a")
            enclose(each, _SCRIPTS[each.tag], notation.LEVEL)
        for each in root.iter("rt"):
            enclose(each, "(", ")")
        for each in root.iter("q"):
            enclose(each, "\u201c", "\u201d")
        for each in root.iter("button", "label", "text"):
            enclose(each, " ", " ")
        for each in root.iter("epub:switch"):
            _choose_case(each)
        for each in list(root.iter(*_WORKED_SUMS)):
            each.clear(keep_tail=True)
            each.tag, each.text = "mtext", self.omissions.unread("a sum that is set out in columns")
        for each in list(root.iter("input", "select")):
            remove(each, f" {_value(each)} ")
        for each in list(root.iter("iframe", "frame", "embed")):
            page = f"the embedded page {each.get('src', '')[:200]}"
            remove(each, self.omissions.unread(page.strip()))
        for figure in root.iter("figure"):
            if (caption := figure.find("figcaption")) is not None and figure.find(
                ".//img"
            ) is not None:
                enclose(caption, notation.CAPTION)
                figure.append(caption)
        for each in root.iterfind(".//p[@class='caption']"):
            enclose(each, notation.CAPTION)
        html_blocks.arrange(root)
        for each in root.iter("img"):
            source = each.attrib.pop("src", "")
            if self.job.figures and (data := _inline_image(source) or load(source)):
                # The converter goes by the name. Pillow, which decodes the image, does not.
                self._images[name := f"{len(self._images)}.png"] = data
                each.set("src", name)


def _value(control: Any) -> str:
    kind = control.get("type", "").lower()
    if control.tag == "select":
        options = list(control.iter("option"))
        chosen = [each for each in options if "selected" in each.attrib] or options[:1]
        return ", ".join("".join(each.itertext()).strip() for each in chosen)
    if kind in ("checkbox", "radio"):
        return notation.tick_box("checked" in control.attrib)
    return "" if kind in ("hidden", "password") else str(control.get("value", ""))


def _choose_case(switch: Any) -> None:
    """A book shows one of these alternatives: an equation, or else the default."""
    equations = (each for each in switch if each.get("required-namespace", "").endswith("MathML"))
    switch[:] = [*equations][:1] or switch[-1:]


def _simplify(body: Any) -> None:
    """Leave only what XML can hold and the converter reads."""
    depth = 0
    for event, each in etree.iterwalk(body, ("start", "end")):
        depth += 1 if event == "start" else -1
        if event == "start":
            if each.attrib:
                kept = {key: value for key, value in each.items() if key in _KEPT_ATTRIBUTES}
                each.attrib.clear()
                each.attrib.update(kept)
            if depth > DEEPEST:
                each.tag = "unwrap"
                enclose(each, " ", " ")
            elif not (each.tag.isascii() and each.tag.isalnum()):
                name = each.tag.rpartition(":")[2]
                each.tag = name if re.fullmatch("m[a-z]+", name) else "span"
    etree.strip_tags(body, "unwrap")


def _inline_image(source: str) -> bytes | None:
    # A linked image is never fetched: a document must not make the server call anyone.
    header, _, encoded = source.partition(",")
    try:
        inline = header.startswith("data:") and header.endswith(";base64")
        return base64.b64decode(encoded) if inline else None
    except binascii.Error:
        return None
