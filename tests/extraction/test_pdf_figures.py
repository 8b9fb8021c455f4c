from io import BytesIO

import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from mcp_resources.extraction import formats
from mcp_resources.extraction.values import Job
from tests.support.sources import PROSE, chart, pdf, png

COLOURS = {(255, 0, 0): "red", (0, 0, 255): "blue", (0, 128, 0): "green"}


def pictures(data):
    return formats.read("pdf", Job(data, "a.pdf", True, *[10**7] * 4)).pictures


def colours(picture):
    counts = Image.open(BytesIO(picture.data)).convert("RGB").getcolors(10**6)
    return " ".join(sorted(COLOURS[each] for count, each in counts if each in COLOURS))


def seen(data):
    return [(each.caption, colours(each)) for each in pictures(data)]


def test_an_image_keeps_its_pixels_and_a_chart_is_rendered():
    data = pdf([PROSE], [PROSE, png(), "Figure 1: A box", "", PROSE, chart(), "Fig. 2. Bars"])
    image, drawing = pictures(data)
    assert image[1:] == ("image/png", "Figure 1: A box", 2, False)
    assert Image.open(BytesIO(image.data)).tobytes() == Image.open(BytesIO(png())).tobytes()
    assert drawing[1:] == ("image/png", "Fig. 2. Bars", 2, True)
    assert colours(drawing) == "blue"


@pytest.mark.parametrize(
    "page",
    [
        [chart("red"), "Figure 1: Sales", chart("blue"), "Figure 2: Costs"],
        ["Figure 1: Sales", chart("red"), "Figure 2: Costs", chart("blue")],
    ],
    ids=["below", "above"],
)
def test_captions_go_with_their_own_figure(page):
    assert seen(pdf(page)) == [("Figure 1: Sales", "red"), ("Figure 2: Costs", "blue")]


def test_figures_side_by_side_are_told_apart():
    def pair(canvas):
        for colour, caption in (("red", "Figure 1: Sales"), ("blue", "Figure 2: Costs")):
            chart(colour)(canvas)
            canvas.setFillColor("black")
            canvas.drawString(50, -20, caption)
            canvas.translate(240, 0)

    assert seen(pdf([pair])) == [("Figure 1: Sales", "red"), ("Figure 2: Costs", "blue")]


def test_the_panels_of_one_figure_make_one_picture():
    assert seen(pdf([chart("red"), png("blue"), "Figure 1: Both"])) == [
        ("Figure 1: Both", "blue red")
    ]


def test_a_sentence_about_a_figure_is_no_caption():
    page = [chart(), "Figure 1: Bars", "", "Figure 1 shows that the bars are blue in the end."]
    assert seen(pdf(page)) == [("Figure 1: Bars", "blue")]


def test_a_chart_with_no_caption_takes_the_words_near_it():
    assert seen(pdf([PROSE, chart()])) == [(PROSE, "blue")]


def test_a_table_and_a_logo_on_every_page_are_no_figures():
    def table(canvas):
        canvas.grid([0, 100, 200, 300], [0, 30, 60, 90])
        canvas.drawString(5, 65, "Name")

    assert pictures(pdf(*[[png(), PROSE, table]] * 3)) == []


@pytest.mark.parametrize("background", ["white", "beige"])
def test_a_figure_is_found_on_a_turned_or_coloured_page(background):
    canvas = Canvas(file := BytesIO(), (600, 600))
    canvas.setPageRotation(90)
    canvas.setFillColor(background)
    canvas.rect(0, 0, 600, 600, stroke=0, fill=1)
    canvas.translate(300, 100)
    canvas.rotate(90)
    chart()(canvas)
    canvas.setFillColor("black")
    canvas.drawString(0, -20, "Figure 1: Bars")
    canvas.save()
    (picture,) = pictures(file.getvalue())
    width, height = Image.open(BytesIO(picture.data)).size
    assert (picture.caption, colours(picture)) == ("Figure 1: Bars", "blue")
    assert width / height == pytest.approx(200 / 110, abs=0.15)
