"""Web pages, as Markdown."""

import base64
import binascii
from collections.abc import Callable
from itertools import islice

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import captions, image, text
from mcp_resources.extraction.values import Extraction, Job, Section

_BLOCKS = ["p", "div", "li", "td", "h1", "h2", "h3", "h4", "h5", "h6"]


def read(job: Job) -> Extraction:
    formats.check_tags(job, job.data.count(b"<"))
    return convert(job, text.decode(job.data), _inline_image)


def convert(job: Job, markup: str, load: Callable[[str], bytes | None]) -> Extraction:
    """Read markup. ``load`` gives the bytes for an image's ``src``, if the document holds them."""
    page = BeautifulSoup(markup.replace("\r\n", "\n").replace("\r", "\n"), "lxml")
    for hidden in page(["script", "style", "template", "noscript"]):
        hidden.extract()
    found = Extraction()
    elements = list(page("img")) if job.figures else []
    for element, caption in zip(elements, _captions(elements), strict=True):
        if data := load(str(element.get("src", ""))):
            found.pictures += image.embedded(job, data, caption)
    for element in page("img"):
        element.replace_with(str(element.get("alt", "")))
    if page.title:
        page.title.name = "p"
    converter = MarkdownConverter(
        heading_style="atx",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    found.sections.append(Section(converter.convert_soup(page).strip() + "\n"))
    return found


def _inline_image(source: str) -> bytes | None:
    # A linked image is never fetched: a document must not make the server call anyone.
    header, _, encoded = source.partition(",")
    try:
        inline = header.startswith("data:") and header.endswith(";base64")
        return base64.b64decode(encoded) if inline else None
    except binascii.Error:
        return None


def _captions(elements: list[Tag]) -> list[str]:
    """Each image's caption. One between two images is of the side that this document favours."""
    near = [_captions_near(element) for element in elements]
    above = sum(bool(before) for _own, before, _after in near)
    below = sum(bool(after) for _own, _before, after in near)
    return [
        own or (before if above > below else after) or str(each.get("alt") or "")
        for each, (own, before, after) in zip(elements, near, strict=True)
    ]


def _captions_near(element: Tag) -> tuple[str, str, str]:
    if (figure := element.find_parent("figure")) and (caption := figure.find("figcaption")):
        return caption.get_text(), "", ""
    block = element.find_parent(_BLOCKS) or element
    before, after = (
        next((each for each in islice(siblings, 4) if isinstance(each, Tag)), None)
        for siblings in (block.previous_siblings, block.next_siblings)
    )
    return _as_caption(block), _as_caption(before), _as_caption(after)


def _as_caption(block: Tag | None) -> str:
    if block is None:
        return ""
    words = "".join(islice(block.strings, 50))
    styled = "caption" in block.get_attribute_list("class") and not captions.TABLE.match(words)
    return words if styled or captions.FIGURE.match(words) else ""
