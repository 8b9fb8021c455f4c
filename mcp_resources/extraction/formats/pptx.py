"""PowerPoint decks: a section for each slide, with its tables, chart data and notes."""

from typing import Any

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import captions, converter, drawings, notation
from mcp_resources.extraction.formats.omissions import (
    COMMENT,
    HIDDEN_SHAPE,
    HIDDEN_SLIDE,
    Omissions,
)
from mcp_resources.extraction.formats.package import (
    Package,
    attribute,
    find,
    parse,
    remove,
)
from mcp_resources.extraction.values import Extraction, Job

_SLIDE = (
    '<sld xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><cSld><spTree>'
    '<sp><txBody><p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main">'
    "<pPr><buNone/></pPr><r><t>{}</t></r></p></txBody></sp></spTree></cSld></sld>"
)


def read(job: Job) -> Extraction:
    package, omissions = Package(job), Omissions()
    main = package.first("", "officeDocument") or "ppt/presentation.xml"
    deck, parts = package.required(main), package.related(main)
    slides = deck.findall("{*}sldIdLst/{*}sldId")
    formats.check_pages(job, len(slides))
    shown = 0
    for number, slide in enumerate(slides, 1):
        name = parts.get(attribute(slide, "id"), "")
        if (root := package.xml(name)) is None or not find(root, "spTree"):
            words = omissions.unread(f"slide {number}, which is damaged")
            package.replace(name, _SLIDE.format(words).encode())
            root = package.xml(name)
        if root.get("show") in ("0", "false"):
            omissions.hide(HIDDEN_SLIDE)
            remove(slide)
            continue
        shown += 1
        shapes = find(root, "spTree")[0]
        omissions.hide(COMMENT, len(find(package.xml(package.first(name, "comments")), "cm")))
        _remove_off_slide(shapes, deck.find("{*}sldSz"), omissions)
        drawings.prepare_shapes(root, omissions)
        drawings.prepare_shapes(package.xml(package.first(name, "notesSlide")), omissions)
        drawings.prepare_charts(package, name)
        _pair_captions(shapes)
        for placeholder in find(shapes, "ph"):
            # The converter skips footers, which can say "Draft" or name a source.
            if placeholder.get("type") in ("ftr", "dt"):
                remove(placeholder)
        shapes.insert(0, _text_box(f"{notation.PAGE}{number}"))
    if not shown:
        return omissions.record(Extraction(pages=len(slides)))
    found = converter.convert(job, package.save(), "pptx", omissions)
    found.pages = len(slides)
    return found


def _text_box(text: str) -> Any:
    return find(parse(_SLIDE.format(text).encode()), "sp")[0]


def _bounds(shape: Any) -> list[int]:
    """A shape's left, top, width and height, if it has its own."""
    place = next(shape.iter("{*}xfrm"), ())
    return [int(float(each.get(key))) for each in place[:2] for key in sorted(each.keys())]


def _remove_off_slide(shapes: Any, size: Any, omissions: Omissions) -> None:
    for shape in list(shapes) if size is not None else ():
        if len(bounds := _bounds(shape)) == 4 and bounds[2] and bounds[3]:
            left, top, width, height = bounds
            beyond = left > int(size.get("cx")) or top > int(size.get("cy"))
            if beyond or left + width < 0 or top + height < 0:
                omissions.hide(HIDDEN_SHAPE)
                remove(shape)


def _pair_captions(shapes: Any) -> None:
    """Put each "Figure 3" right after the picture that it is under."""
    pictures = {each: box for each in find(shapes, "pic") if len(box := _bounds(each)) == 4}
    for label in find(shapes, "sp") if pictures else ():
        if pictures and captions.FIGURE.match(drawings.words(label)):
            left, top, *_size = _bounds(label) or (0, 0)
            distances = {
                each: abs(top - box[1] - box[3]) + abs(left - box[0])
                for each, box in pictures.items()
            }
            nearest = min(distances, key=distances.__getitem__)
            nearest.addnext(label)
            del pictures[nearest]
