"""PowerPoint decks: a section for each slide, with its tables, chart data and notes."""

from collections.abc import Iterator
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import captions, image, office
from mcp_resources.extraction.values import Extraction, Job, Section


def read(job: Job) -> Extraction:
    slides = Presentation(office.archive(job)).slides
    formats.check_pages(job, len(slides))
    found = Extraction(pages=len(slides))
    for number, slide in enumerate(slides, 1):
        shapes = list(_flatten(slide.shapes))
        lines = [line for shape in shapes for line in _lines(shape)]
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            lines.append(notes.text)
        found.sections.append(Section("\n".join(filter(None, lines)).replace("\v", "\n"), number))
        for shape in shapes if job.figures else ():
            # A picture that is only linked has no bytes here.
            if isinstance(shape, Picture) and shape._pic.blip_rId:
                caption = _caption(shape, shapes, slide.shapes.title)
                found.pictures += image.embedded(job, shape.image.blob, caption, number)
    return found


def _flatten(shapes: Any) -> Iterator[Any]:
    for shape in shapes:
        yield from _flatten(shape.shapes) if isinstance(shape, GroupShape) else [shape]


def _lines(shape: Any) -> Iterator[str]:
    if shape.has_text_frame:
        yield shape.text_frame.text
    elif getattr(shape, "has_table", False):
        yield from (office.row(cell.text for cell in row.cells) for row in shape.table.rows)
    elif getattr(shape, "has_chart", False):
        chart = shape.chart
        if chart.has_title:
            yield chart.chart_title.text_frame.text
        try:
            for plot in chart.plots:
                yield office.row(["", *plot.categories])
                yield from (office.row([series.name, *series.values]) for series in plot.series)
        except (ValueError, NotImplementedError):
            return  # python-pptx does not know every kind of plot.


def _caption(picture: Any, shapes: list[Any], title: Any) -> str:
    def distance(shape: Any) -> int:
        below = (picture.top or 0) + (picture.height or 0)
        return int(abs((shape.top or 0) - below) + abs((shape.left or 0) - (picture.left or 0)))

    labels = [each for each in shapes if each.has_text_frame and captions.FIGURE.match(each.text)]
    if labels:
        return str(min(labels, key=distance).text)
    described = picture._pic.nvPicPr.cNvPr.get("descr", "")
    # Programs fill the description with the file's name.
    described = "" if formats.identify(described) == "image" else described
    return ": ".join(filter(None, ("" if title is None else title.text, described)))
