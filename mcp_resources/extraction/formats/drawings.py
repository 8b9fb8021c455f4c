"""The shapes and charts that Word, Excel and PowerPoint files share (DrawingML)."""

import re
from datetime import date, timedelta
from typing import Any

from mcp_resources.extraction.formats import notation
from mcp_resources.extraction.formats.omissions import HIDDEN_SHAPE, Omissions
from mcp_resources.extraction.formats.package import (
    Package,
    attribute,
    enclose,
    find,
    remove,
    sibling,
)

TRUE = ("1", "true")


def prepare_shapes(root: Any, omissions: Omissions) -> None:
    """Remove the hidden shapes, and mark raised and lowered text."""
    for properties in find(root, "cNvPr", "docPr"):
        if properties.get("hidden") in TRUE:
            shape = properties.getparent()
            remove(shape.getparent() if "}nv" in shape.tag else shape)
            omissions.hide(HIDDEN_SHAPE)
    for properties in find(root, "rPr"):
        shift, text = properties.get("baseline", "0"), properties.getparent().find("{*}t")
        if text is not None and text.text and len(properties):
            # The font for symbols draws only the private range.
            private = re.fullmatch("[\uf000-\uf0ff ]+", text.text)
            font = properties.find("{*}sym" if private else "{*}latin")
            text.text = notation.in_font(attribute(font, "typeface"), text.text)
        if shift.strip("-0%") and text is not None:
            enclose(text, notation.LOWERED if "-" in shift else notation.RAISED, notation.LEVEL)


def words(root: Any) -> str:
    """The text of a shape, with a line for each paragraph."""
    lines = ("".join(t.text or " " for t in find(p, "t", "br")) for p in find(root, "p"))
    return notation.scripts("\n".join(filter(str.strip, lines)))


def chart_rows(chart: Any) -> list[list[str]]:
    """A chart's data: a row of series' names, and a row for each category."""
    series = find(chart, "ser")
    rows: dict[tuple[int, str], list[str]] = {}
    for column, each in enumerate(series):
        categories = _points(each, "cat", "xVal")
        for index, value in _points(each, "val", "yVal").items():
            key = (index, categories.get(index, str(index + 1)))
            rows.setdefault(key, [""] * len(series))[column] = value
    names = [" ".join(v.text or "" for v in each.iterfind("{*}tx//{*}v")) for each in series]
    return [["", *names], *([key[1], *rows[key]] for key in sorted(rows, key=lambda k: k[0]))]


def prepare_charts(package: Package, part: str) -> None:
    """Give each series a value for every category, since the converter pairs them by position."""
    for name in package.related(part, "chart").values():
        chart = package.xml(name)
        _names, *rows = chart_rows(chart)
        for column, series in enumerate(find(chart, "ser"), 1):
            for old in find(series, "cat", "val"):
                remove(old)
            for tag, index in (("cat", 0), ("val", column)):
                series.append(values := sibling(series, tag))
                values.extend(sibling(series, "v", row[index]) for row in rows)


def _points(series: Any, *names: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for holder in (each for name in names for each in series.iterfind(f"{{*}}{name}")):
        code = re.sub(r'\[.*?]|".*?"', "", holder.findtext(".//{*}formatCode") or "")
        for point in find(holder, "pt"):
            index, value = int(point.get("idx", 0)), _shown(point.findtext("{*}v") or "", code)
            # Categories can have several levels, with the innermost first.
            points[index] = f"{value} {points.get(index, '')}".strip()
    return points


def _shown(value: str, code: str) -> str:
    try:
        if "%" in code:
            return f"{float(value) * 100:.12g}%"
        if re.search("yy|mmm|d.m|m.d", code):
            return str(date(1899, 12, 30) + timedelta(float(value)))
        return f"{float(value):.15g}" if code else value
    except (ValueError, OverflowError):
        return value
