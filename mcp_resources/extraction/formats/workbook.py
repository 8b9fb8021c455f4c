"""What the two Excel formats share: a section for each sheet that is shown."""

from dataclasses import dataclass, field

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import converter
from mcp_resources.extraction.formats.omissions import Omissions
from mcp_resources.extraction.values import Extraction, Job, Picture, Section


@dataclass(slots=True)
class Sheet:
    """A sheet, with the text and pictures that float over its cells."""

    name: str
    number: int
    texts: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


def convert(job: Job, data: bytes, sheets: list[Sheet], pages: int, left: Omissions) -> Extraction:
    """Read the cells of a prepared workbook, and join them to their sheets."""
    formats.check_pages(job, pages)
    document = converter.parse(data, "xlsx")
    writer = converter.Writer(job, document, left)
    tables: dict[str, list[str]] = {}
    # The converter names a sheet only if there are several, and skips an empty one.
    name = _key(sheets[0].name) if sheets else ""
    for block in document.blocks:
        if block.kind == "heading":
            name = _key("".join(each.text or "" for each in block.content or ()))
        else:
            tables.setdefault(name, []).extend(writer.blocks([block]))
    found = Extraction(pages=pages)
    for sheet in sheets:
        texts = [f"## {sheet.name}", *tables.pop(_key(sheet.name), ()), *sheet.texts]
        found.sections.append(Section("\n\n".join(texts), sheet.number))
        found.pictures += sheet.pictures
    found.sections += [Section("\n\n".join(texts), pages) for texts in tables.values()]
    return left.record(found)


def _key(name: str) -> str:
    return " ".join(name.split())
