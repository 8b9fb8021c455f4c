"""What the two Excel formats share: a section for each sheet that is shown."""

from collections.abc import Iterable, Iterator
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


def convert(
    job: Job, books: Iterable[tuple[str, bytes]], sheets: list[Sheet], pages: int, left: Omissions
) -> Extraction:
    """Read the cells of prepared workbooks, each with its first sheet's name, into ``sheets``."""
    formats.check_pages(job, pages)
    tables: dict[str, list[str]] = {}
    length = 0
    for first, data in books:
        for name, text in _tables(job, first, data, left):
            tables.setdefault(_key(name), []).append(text)
            formats.check_length(job, length := length + len(text))
    found = Extraction(pages=pages)
    for sheet in sheets:
        texts = [f"## {sheet.name}", *tables.pop(_key(sheet.name), ()), *sheet.texts]
        found.sections.append(Section("\n\n".join(texts), sheet.number))
        found.pictures += sheet.pictures
    found.sections += [Section("\n\n".join(texts), pages) for texts in tables.values()]
    return left.record(found)


def _tables(job: Job, name: str, data: bytes, left: Omissions) -> Iterator[tuple[str, str]]:
    document = converter.parse(data, "xlsx")
    writer = converter.Writer(job, document, left)
    # The converter names a sheet only if there are several, and skips an empty one.
    for block in document.blocks:
        if block.kind == "heading":
            name = "".join(each.text or "" for each in block.content or ())
        else:
            yield from ((name, text) for text in writer.blocks([block]))


def _key(name: str) -> str:
    return " ".join(name.split())
