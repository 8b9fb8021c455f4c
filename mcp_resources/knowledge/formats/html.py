"""Web pages, as Markdown."""

import base64
import binascii
from collections.abc import Callable
from itertools import islice

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from mcp_resources.knowledge.formats import captions, image, text
from mcp_resources.knowledge.values import Extraction, Job, Section

_BLOCKS = ["p", "div", "li", "td", "h1", "h2", "h3", "h4", "h5", "h6"]


def read(job: Job) -> Extraction:
    return convert(job, text.decode(job.data), _inline_image)


def convert(job: Job, markup: str, load: Callable[[str], bytes | None]) -> Extraction:
    """Read markup. ``load`` gives the bytes for an image's ``src``, if the document holds them."""
    page = BeautifulSoup(markup.replace("\r\n", "\n").replace("\r", "\n"), "lxml")
    for hidden in page(["script", "style", "template", "noscript"]):
        hidden.extract()
    found = Extraction()
    for element in page("img"):
        if job.figures and (data := load(str(element.get("src", "")))):
            found.pictures += image.embedded(job, data, _caption(element))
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


def _caption(element: Tag) -> str:
    if (figure := element.find_parent("figure")) and (caption := figure.find("figcaption")):
        return caption.get_text()
    block = element.find_parent(_BLOCKS) or element
    after, before = (
        next((each for each in islice(siblings, 4) if isinstance(each, Tag)), block)
        for siblings in (block.next_siblings, block.previous_siblings)
    )
    for near in (block, after, before):
        if captions.FIGURE.match(words := near.get_text()) or "caption" in (
            near.get_attribute_list("class")
        ):
            return words
    return str(element.get("alt") or element.get("title") or "")
