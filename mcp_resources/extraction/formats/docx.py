"""Word documents."""

from copy import deepcopy
from typing import Any

from lxml import etree

from mcp_resources.extraction.formats import converter, drawings, notation
from mcp_resources.extraction.formats.omissions import COMMENT, DELETION, HIDDEN_TEXT, Omissions
from mcp_resources.extraction.formats.package import (
    Package,
    attribute,
    enclose,
    find,
    local_name,
    remove,
    sibling,
)
from mcp_resources.extraction.values import Extraction, Job

_OFF = ("0", "false", "off")
_SCRIPTS = {"superscript": notation.RAISED, "subscript": notation.LOWERED}


def read(job: Job) -> Extraction:
    package, omissions = Package(job), Omissions()
    main = package.first("", "officeDocument") or "word/document.xml"
    document = package.required(main)
    styles = _Styles(package.xml(package.first(main, "styles")))
    omissions.hide(COMMENT, len(find(package.xml(package.first(main, "comments")), "comment")))
    _add_margins(package, main, document)
    notes = (package.xml(package.first(main, kind)) for kind in ("footnotes", "endnotes"))
    for root in (document, *(each for each in notes if each is not None)):
        _prepare(root, styles, omissions)
    drawings.prepare_charts(package, main)
    del document, root
    return converter.convert(job, package.save(), "docx", omissions)


class _Styles:
    """A document's styles, for the properties that the converter ignores."""

    def __init__(self, root: Any) -> None:
        self.styles = {attribute(style, "styleId"): style for style in find(root, "style")}
        self._base = _properties(None if root is None else root.find(".//{*}rPrDefault/{*}rPr"))
        self._default = ""
        self._properties: dict[str, dict[str, str]] = {}
        for key, style in self.styles.items():
            is_default = attribute(style, "default", "0") not in _OFF
            if is_default and attribute(style, "type") == "paragraph":
                self._default = key
            if self._name(style) == "title" and not find(style, "outlineLvl"):
                if (paragraph := style.find("{*}pPr")) is None:
                    style.append(paragraph := sibling(style, "pPr"))
                paragraph.append(level := sibling(style, "outlineLvl"))
                level.set(level.tag.replace("outlineLvl", "val"), "0")

    def is_caption(self, key: str) -> bool:
        return key in self.styles and self._name(self.styles[key]).endswith("caption")

    def of_run(self, run: Any, paragraph_style: str) -> dict[str, str]:
        own = _properties(run.find("{*}rPr"))
        paragraph = self._of_style(paragraph_style or self._default)
        return self._base | paragraph | self._of_style(own.get("rStyle", "")) | own

    def _of_style(self, key: str) -> dict[str, str]:
        if key not in self._properties:
            self._properties[key] = {}  # Styles can be based on each other in a circle.
            if (style := self.styles.get(key)) is not None:
                base = self._of_style(attribute(style.find("{*}basedOn"), "val"))
                self._properties[key] = base | _properties(style.find("{*}rPr"))
        return self._properties[key]

    @staticmethod
    def _name(style: Any) -> str:
        return attribute(style.find("{*}name"), "val").lower()


def _properties(holder: Any) -> dict[str, str]:
    return {
        (name := local_name(each)): attribute(each, "ascii" if name == "rFonts" else "val")
        for each in (() if holder is None else holder)
    }


def _add_margins(package: Package, main: str, document: Any) -> None:
    """Copy each header that is shown to the start of the body, and each footer to its end."""
    if (body := document.find("{*}body")) is None:
        raise ValueError("it has no body.")
    parts, seen, headers = package.related(main), set(), 0
    even = _is_on(package.xml(package.first(main, "settings")), "evenAndOddHeaders")
    first = _is_on(body, "titlePg")
    for reference in find(body, "headerReference", "footerReference"):
        root = package.xml(parts.get(attribute(reference, "id")))
        text = "".join(each.text or "" for each in find(root, "t")).strip()
        shown = {"even": even, "first": first}.get(attribute(reference, "type"), True)
        if shown and text and text not in seen and not text.isdecimal():
            seen.add(text)
            copy = deepcopy(root)
            # Their ids belong to the header's part, and would lead elsewhere from the body.
            for each in find(copy, "blip", "imagedata", "chart", "relIds", "OLEObject"):
                remove(each)
            etree.strip_tags(copy, "{*}hyperlink")
            if local_name(reference) == "headerReference":
                body[headers:headers], headers = list(copy), headers + len(copy)
            else:
                body.extend(copy)


def _is_on(root: Any, name: str) -> bool:
    return any(attribute(each, "val") not in _OFF for each in find(root, name))


def _prepare(root: Any, styles: _Styles, omissions: Omissions) -> None:
    for each in find(root, "del", "moveFrom"):
        parent = each.getparent()
        omissions.hide(DELETION, len(each) > 0)
        remove(parent.getparent() if local_name(parent) == "trPr" else each)
    drawings.prepare_shapes(root, omissions)
    for each in find(root, "altChunk", "subDoc"):
        words = omissions.unread("a document that is inserted in this one")
        each.addprevious(_wrapped(each, words, "t", "r", "p"))
    for each in find(root, "ffData"):
        if value := _field_value(each):
            each.getparent().getparent().addprevious(_wrapped(each, value, "t", "r"))
    for each in find(root, "sym"):
        sign = notation.symbol(attribute(each, "font"), int(attribute(each, "char", "0"), 16))
        each.getparent().replace(each, sibling(each, "t", sign))
    for each in find(root, "noBreakHyphen"):
        each.getparent().replace(each, sibling(each, "t", "-"))
    for each in find(root, "ruby"):
        base, gloss = ("".join(each.find(f"{{*}}{n}").itertext()) for n in ("rubyBase", "rt"))
        each.getparent().replace(each, sibling(each, "t", f"{base.strip()}({gloss.strip()})"))
    # The converter looks for rows and cells only directly under their parents.
    for each in find(root, "sdt", "customXml"):
        if local_name(each.getparent()) in ("tbl", "tr"):
            content = each.find("{*}sdtContent")
            for child in list(each if content is None else content):
                each.addprevious(child)
    for paragraph in root.iter("{*}p"):
        if len(paragraph):
            _prepare_paragraph(paragraph, styles, omissions)
        else:
            paragraph.tag = "blank"
    etree.strip_elements(root, "{*}blank", with_tail=False)


def _prepare_paragraph(paragraph: Any, styles: _Styles, omissions: Omissions) -> None:
    style = attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
    hidden = False
    for run in list(paragraph.iter("{*}r")):
        # A text box has paragraphs of its own.
        if next(run.iterancestors("{*}p"), None) is not paragraph:
            continue
        properties = styles.of_run(run, style)
        if properties.get("vanish", "0") not in _OFF:
            for each in run:
                if local_name(each) not in ("rPr", "fldChar", "instrText"):
                    hidden = True
                    each.tag = sibling(run, "blank").tag
            continue
        if properties.get("strike") in _OFF and run.find("{*}rPr/{*}strike") is None:
            _unstrike(run)
        font, mark = properties.get("rFonts", ""), _SCRIPTS.get(properties.get("vertAlign", ""))
        for text in run.iterfind("{*}t") if mark or font else ():
            text.text = notation.in_font(font, text.text or "")
            if mark:
                enclose(text, mark, notation.LEVEL)
    omissions.hide(HIDDEN_TEXT, hidden)
    if styles.is_caption(style):
        paragraph.append(_wrapped(paragraph, notation.CAPTION, "t", "r"))


def _unstrike(run: Any) -> None:
    """The converter does not let a style undo the strike-out of the one that it is based on."""
    if (properties := run.find("{*}rPr")) is None:
        run.insert(0, properties := sibling(run, "rPr"))
    properties.append(strike := sibling(run, "strike"))
    strike.set(sibling(run, "val").tag, "0")


def _field_value(field: Any) -> str:
    """What a tick box or a drop-down list of Word's older forms shows."""
    if (box := field.find("{*}checkBox")) is not None:
        return notation.tick_box(_is_on(box, "checked" if find(box, "checked") else "default"))
    choices = [attribute(each, "val") for each in find(field, "listEntry")]
    chosen = int(attribute(field.find("{*}ddList/{*}result"), "val", "0"))
    return "".join(choices[chosen : chosen + 1])


def _wrapped(near: Any, text: str, *names: str) -> Any:
    element = sibling(near, names[0], text)
    for name in names[1:]:
        (outer := sibling(near, name)).append(element)
        element = outer
    return element
