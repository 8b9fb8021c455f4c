"""A page's blocks, lists and tables, put as strictly as the converter needs them."""

from typing import Any

from lxml import etree

from mcp_resources.extraction.formats.package import remove

_BLOCKS = (
    *("body", "div", "form", "fieldset", "legend", "address", "hgroup", "dialog", "center"),
    *("section", "article", "header", "footer", "nav", "aside", "main", "details", "summary"),
    *("figure", "figcaption", "dl", "dt", "dd"),
)
_LISTS = ("ul", "ol")


def arrange(root: Any) -> None:
    """Rewrite the markup that a browser shows and the converter would drop or run together."""
    for each in root.xpath("//pre//br"):
        remove(each, "\n")
    for each in root.iter("menu", "dir", *_BLOCKS):
        each.tag = "div" if each.tag in _BLOCKS else "ul"
    # Within these, the converter would give only the words of a table or a list.
    for each in root.xpath("(//p | //a)[.//table or .//ul or .//ol]"):
        each.tag = "div"
    for each in list(root.iter("table")):
        _arrange_table(each)
    for each in list(root.iter(*_LISTS)):
        _arrange_list(each)
    for each in list(root.iter("div", "li")):
        if each.tag != "li" or each.getparent().tag not in _LISTS:
            # The converter ends the line at a division only if that holds a block.
            each.tag = "div"
            etree.SubElement(each, "p")


def _arrange_list(holder: Any) -> None:
    """Move what stands between a list's items into the item before it."""
    while wrappers := holder.xpath("*[li][not(self::ul or self::ol or self::li)]"):
        for wrapper in wrappers:
            wrapper.tag = "unwrap"
        etree.strip_tags(holder, "unwrap")
    _wrap_loose_text(holder)
    item = None
    for each in list(holder):
        if each.tag == "li":
            item = each
        elif item is None:
            holder.addprevious(each)
        else:
            item.append(each)


def _wrap_loose_text(holder: Any) -> None:
    for before in (None, *holder):
        text = holder.text if before is None else before.tail
        if text and text.strip():
            (loose := etree.Element("span")).text = text
            if before is None:
                holder.text = None
                holder.insert(0, loose)
            else:
                before.tail = None
                before.addnext(loose)


def _arrange_table(table: Any) -> None:
    """Move what stands between a table's cells to where a browser shows it."""
    for holder in table.xpath(". | thead | tbody | tfoot"):
        for wrapper in holder.xpath("div[tr or td] | tr/div[td]"):
            wrapper.tag = "unwrap"
    etree.strip_tags(table, "unwrap")
    for holder in table.xpath(". | thead | tbody | tfoot"):
        row = None
        for each in list(holder):
            if each.tag not in ("td", "th"):
                row = None
                continue
            if row is None:
                each.addprevious(row := etree.Element("tr"))
            row.append(each)
    for holder in table.xpath("(. | tbody | tr | tbody/tr)[text()[normalize-space()]]"):
        _wrap_loose_text(holder)
    known = "self::tr or self::td or self::th or self::thead or self::tbody or self::tfoot"
    for stray in table.xpath(f"(. | tbody | tr | tbody/tr)/*[not({known} or self::caption)]"):
        table.addprevious(stray)
