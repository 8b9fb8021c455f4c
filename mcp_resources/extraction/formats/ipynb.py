"""Jupyter notebooks: their prose, code and results."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import html, image
from mcp_resources.extraction.formats.omissions import HIDDEN_CELL, Omissions
from mcp_resources.extraction.values import Extraction, Job, Section

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_INLINE_IMAGE = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")


def read(job: Job) -> Extraction:
    notebook, omissions = json.loads(html.decode(job.data, "utf-8")), Omissions()
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
    # Version 3 of the format has worksheets, and other names for some fields.
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
    parts: list[Extraction] = []
    heading = ""
    for number, cell in enumerate(cells, 1):
        source = _joined(cell.get("source", cell.get("input", "")))
        no_source, no_outputs = (
            _hides(cell, *each) for each in (("source", "in"), ("outputs", "out"))
        )
        omissions.hide(HIDDEN_CELL, no_source or no_outputs)
        if cell["cell_type"] == "heading":
            source = f"{'#' * min(cell.get('level', 1), 6)} {source}"
        if no_source:
            source = ""
        elif cell["cell_type"] == "code":
            source = _fenced(source, language)
        else:
            heading = ["", *re.findall(r"(?m)^#+ (.*)", source)][-1] or heading
        parts.append(Extraction([Section(_INLINE_IMAGE.sub("", source))]))
        attached = ({"data": each} for each in cell.get("attachments", {}).values() if source)
        for output in (*attached, *(() if no_outputs else cell.get("outputs", ()))):
            parts += _output(job, output, heading, number, omissions)
    return formats.join(parts, omissions)


def _hides(cell: Any, part: str, direction: str) -> bool:
    metadata = cell.get("metadata", {})
    tags = {tag.replace("_", "-") for tag in metadata.get("tags", ())}
    removed = tags & {"remove-cell", f"remove-{direction}put"}
    return bool(removed or metadata.get("jupyter", {}).get(f"{part}_hidden"))


def _output(
    job: Job, output: Any, heading: str, number: int, omissions: Omissions
) -> Iterator[Extraction]:
    forms = {key.rpartition("/")[2]: value for key, value in output.get("data", output).items()}
    text = _joined(forms.get("plain") or forms.get("text") or "")
    if encoded := forms.get("png") or forms.get("jpeg") or forms.get("gif"):
        data = base64.b64decode(_joined(encoded)) if job.figures else b""
        yield Extraction(pictures=image.embedded(job, data, heading))
    elif prose := forms.get("markdown") or forms.get("latex"):
        yield Extraction([Section(_joined(prose))])
    elif "html" in forms and (page := html.convert(job, _joined(forms["html"]))).text.strip():
        yield page
    elif "ename" in forms:
        yield Extraction([Section(_fenced(f"{forms['ename']}: {forms.get('evalue', '')}"))])
    elif "data" in output and forms.keys() - {"plain"}:
        words = omissions.unread(f"a drawn or interactive result of cell {number}")
        yield Extraction([Section(f"{_fenced(text)}\n\n{words}")])
    else:
        yield Extraction([Section(_fenced(text))])


def _joined(lines: str | list[str]) -> str:
    return "".join(lines)


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return text.strip() and f"{fence}{language}\n{_COLOUR.sub('', text).rstrip()}\n{fence}"
