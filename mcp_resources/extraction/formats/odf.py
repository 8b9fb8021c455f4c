"""OpenDocument texts, spreadsheets and presentations."""

from copy import deepcopy
from typing import Any

from lxml import etree

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import converter, notation, omissions
from mcp_resources.extraction.formats.omissions import Omissions
from mcp_resources.extraction.formats.package import (
    Package,
    attribute,
    enclose,
    find,
    local_name,
    remove,
    sibling,
)
from mcp_resources.extraction.values import Extraction, Job, Unreadable

_NAMESPACE = "{{urn:oasis:names:tc:opendocument:xmlns:{}:1.0}}".format
_TEXT, _TABLE, _DRAW = _NAMESPACE("text"), _NAMESPACE("table"), _NAMESPACE("drawing")
_SHAPES = ("custom-shape", "rect", "ellipse", "circle", "polygon", "path", "line", "connector")
_MARGINS = ("header", "header-left", "header-first", "footer", "footer-left", "footer-first")

Styles = dict[tuple[str, str], dict[str, str]]


def read(job: Job) -> Extraction:
    package, left = Package(job), Omissions()
    if b"encryption-data" in package.parts.get("META-INF/manifest.xml", b""):
        raise Unreadable(formats.ENCRYPTED)
    content, shared = package.required("content.xml"), package.xml("styles.xml")
    body, styles = content.find("{*}body")[0], _styles(shared, content)
    kind = local_name(body)
    if kind in ("drawing", "presentation"):
        body.tag, kind = sibling(body, "presentation").tag, "presentation"
    pages = body.findall(f"{_TABLE}table" if kind == "spreadsheet" else f"{_DRAW}page")
    formats.check_pages(job, len(pages))
    _add_margins(body, shared, kind)
    _remove_hidden(body, styles, left)
    _prepare_text(body, styles)
    _prepare_objects(package, body, left)
    if kind != "text":
        # As one text, a workbook's drawings are read and every page can be marked.
        body.tag, body[:] = sibling(body, "text").tag, [e for e in body if e.tag == f"{_TEXT}p"]
        body[:0] = [
            block
            for number, page in enumerate(pages, 1)
            for block in _page(page, number, styles, left)
        ]
    found = converter.convert(job, package.save(), "odt", left)
    found.pages = None if kind == "text" else len(pages)
    return found


def _styles(*roots: Any) -> Styles:
    """Each style's properties by its family and name, with those that it inherits."""
    styles: Styles = {}
    parents = {}
    for style in (each for root in roots for each in find(root, "style")):
        family = attribute(style, "family")
        parents[key := (family, attribute(style, "name"))] = attribute(style, "parent-style-name")
        styles[key] = {k.rpartition("}")[2]: v for each in style for k, v in each.items()}
    for _generation in range(6):
        styles = {
            key: styles.get((key[0], parents[key]), {}) | {"parent": parents[key]} | own
            for key, own in styles.items()
        }
    return styles


def _style(styles: Styles, family: str, element: Any) -> dict[str, str]:
    return styles.get((family, attribute(element, "style-name")), {})


def _paragraph(text: str, tag: str = "p") -> Any:
    (element := etree.Element(f"{_TEXT}{tag}")).text = text
    if tag == "h":
        element.set(f"{_TEXT}outline-level", "2")
    return element


def _add_margins(body: Any, shared: Any, kind: str) -> None:
    seen, headers = set(), 0
    for margin in find(shared, *_MARGINS) if kind != "presentation" else ():
        margin = deepcopy(margin)
        if kind == "spreadsheet":
            fields = ("sheet-name", "page-number", "page-count", "title", "date", "time")
            for field in find(margin, *fields):
                remove(field)
        words = "".join(margin.itertext()).strip()
        if attribute(margin, "display") == "false" or words in seen or words.isdecimal():
            continue
        seen.add(words)
        if kind == "spreadsheet":
            body.extend(find(margin, "p") if words.replace("Page", "").strip(" /(),") else ())
        elif local_name(margin).startswith("header"):
            body[headers:headers], headers = list(margin), headers + len(margin)
        else:
            body.extend(margin)


def _remove_hidden(body: Any, styles: Styles, left: Omissions) -> None:
    for each in find(body, "annotation", "deletion"):
        left.hide(omissions.COMMENT if local_name(each) == "annotation" else omissions.DELETION)
        remove(each)
    for each in find(body, "span", "p", "h", "section", "hidden-text", "hidden-paragraph"):
        name = local_name(each)
        style = _style(styles, "text" if name == "span" else "paragraph", each)
        hidden = "none" in (style.get("display"), attribute(each, "display"))
        if hidden or attribute(each, "is-hidden") == "true":
            left.hide(omissions.HIDDEN_TEXT)
            remove(next(each.iterancestors(f"{_TEXT}p"), each) if "paragraph" in name else each)
    for each in find(body, "frame", "g", *_SHAPES):
        if attribute(each, "display") in ("none", "printer"):
            left.hide(omissions.HIDDEN_SHAPE)
            remove(each)


def _prepare_text(body: Any, styles: Styles) -> None:
    for each in find(body, "span", "p"):
        style = _style(styles, "text" if local_name(each) == "span" else "paragraph", each)
        if each.text and (font := style.get("font-name", "").removesuffix("1")):
            each.text = notation.in_font(font, each.text)
        shift = style.get("text-position", "0").split()[0]
        if shift.strip("0%."):
            lowered = shift == "sub" or shift.startswith("-")
            enclose(each, notation.LOWERED if lowered else notation.RAISED, notation.LEVEL)
        names = {attribute(each, "style-name"), style.get("parent")}
        if names & {"Caption", "Figure", "Illustration", "Drawing"}:
            enclose(each, "", notation.CAPTION)
        elif "Title" in names and local_name(each) == "p":
            each.tag = f"{_TEXT}h"
    controls = {attribute(c, "id"): c for form in find(body, "form") for c in form}
    for each in body.findall(f".//{_DRAW}control"):
        if (control := controls.get(attribute(each, "control"))) is not None:
            remove(each, f" {_control_value(control)} ")
    # The converter reads the text of a frame, and of no other shape.
    for each in find(body, *_SHAPES):
        if each.tag.startswith(_DRAW):
            box = sibling(each, "text-box")
            box.extend(child for child in list(each) if child.tag.startswith(_TEXT))
            each.tag, each[:] = f"{_DRAW}frame", [box]
    etree.strip_tags(body, f"{_DRAW}g", f"{_DRAW}a")
    for each in body.findall(f"{_DRAW}frame"):
        each.addprevious(holder := _paragraph(""))
        holder.append(each)


def _control_value(control: Any) -> str:
    if local_name(control) in ("checkbox", "radio"):
        states = (attribute(control, name) for name in ("current-state", "current-selected"))
        ticked = not {"checked", "true"}.isdisjoint(states)
        return f"{notation.tick_box(ticked)} {attribute(control, 'label')}"
    if local_name(control) in ("password", "hidden"):
        return ""
    chosen = (attribute(e, "label") for e in control if attribute(e, "current-selected") == "true")
    return attribute(control, "current-value") or ", ".join(chosen) or attribute(control, "label")


def _prepare_objects(package: Package, body: Any, left: Omissions) -> None:
    """Put a chart's title and data in its place. The converter reads equations itself."""
    for each in find(body, "object", "object-ole"):
        root = package.xml(package.resolve("", f"{attribute(each, 'href')}/content.xml"))
        if find(root, "math") or find(each, "math"):
            continue
        box = sibling(each, "text-box")
        if find(root, "chart"):
            titles = ", ".join("".join(title.itertext()).strip() for title in find(root, "title"))
            box.append(_paragraph(f"Chart: {titles}" if titles else "Chart"))
            box.extend(map(deepcopy, root.iter(f"{_TABLE}table")))
            etree.strip_elements(box, f"{_DRAW}g")
        else:
            box.append(_paragraph(left.unread("an embedded object")))
        each.getparent()[:] = [box]


def _page(page: Any, number: int, styles: Styles, left: Omissions) -> list[Any]:
    """A sheet or slide as blocks of text."""
    blocks = [_paragraph(f"{notation.PAGE}{number}")]
    if local_name(page) == "table":
        if _style(styles, "table", page).get("display") == "false":
            left.hide(omissions.HIDDEN_SHEET)
            return []
        _blank_hidden_cells(page, left)
        frames = [e for e in find(page, "frame") if local_name(e.getparent()) != "p"]
        blocks += [_paragraph(attribute(page, "name"), "h"), page]
    else:
        if _style(styles, "drawing-page", page).get("visibility") == "hidden":
            left.hide(omissions.HIDDEN_SLIDE)
            return []
        frames = sorted(find(page, "frame"), key=lambda each: attribute(each, "class") != "title")
    for frame in frames:
        role = attribute(frame, "class")
        if role == "title":
            for each in find(frame, "line-break", "tab", "s"):
                remove(each, " ")
            blocks.append(heading := _paragraph("", "h"))
            for each in find(frame, "p"):
                each.tag, each.tail = f"{_TEXT}span", " "
                heading.append(each)
        elif (table := frame.find(f"{_TABLE}table")) is not None:
            blocks.append(table)
        elif role != "page-number":
            blocks.append(holder := _paragraph(""))
            holder.append(frame)
    return blocks


def _blank_hidden_cells(sheet: Any, left: Omissions) -> None:
    hidden: set[int] = set()
    start = 0
    for column in find(sheet, "table-column"):
        end = min(start + _repeats(column, "columns"), 2**14)
        if attribute(column, "visibility", "visible") != "visible":
            hidden.update(range(start, end))
        start = end
    left.hide(omissions.HIDDEN_COLUMN, len(hidden))
    for row in find(sheet, "table-row"):
        whole = attribute(row, "visibility", "visible") != "visible"
        left.hide(omissions.HIDDEN_ROW, whole * _repeats(row, "rows"))
        start = 0
        for cell in row if whole or hidden else ():
            start, covered = (end := start + _repeats(cell, "columns")), range(start, end)
            if whole or hidden.issuperset(covered):
                kept = {key: value for key, value in cell.items() if "}number-" in key}
                cell.clear()
                cell.attrib.update(kept)


def _repeats(element: Any, axis: str) -> int:
    return int(element.get(f"{_TABLE}number-{axis}-repeated", 1))
