import base64
import datetime
import sys
import zipfile
from io import BytesIO

import openpyxl
import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from mcp_resources.extraction.extractor import extract, extract_text
from mcp_resources.extraction.values import Unreadable
from tests.extraction.files import compound, saved
from tests.support.sources import docx, pdf, png

TEXT = "# Menü\n\nThe café serves crème brûlée for 5 €, and “naïve” guests don’t mind.\n"


def test_a_pdf_is_read_by_page_whatever_its_name_says():
    found = extract(pdf(["One"], [], ["Three"]), "download", "Application/PDF; x=1")
    assert found.sections == [("One\n\n", 1), ("Three\n\n", 3)]
    assert found.pages == 3


def test_a_reader_that_takes_too_long_is_stopped():
    with pytest.raises(Unreadable, match=r"not read within 0\.001 seconds"):
        extract_text(pdf(*[["A line of text."] * 20] * 300), "a.pdf", timeout=0.001)


def test_a_refusal_comes_back_from_the_readers_process():
    with pytest.raises(Unreadable, match="encrypted"):
        extract_text(pdf(["One"], encrypt="secret"), "a.pdf")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["menu.md", "MENU.MD", "Menu.Txt"])
def test_text_is_the_same_however_it_was_saved(encoding, line_end, name):
    assert extract_text(TEXT.replace("\n", line_end).encode(encoding), name) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_html_is_markdown_without_its_scripts(here, encoding):
    page = (
        "<title>Menü</title><script>steal()</script><style>p {}</style>\r\n"
        "<h2>Crème brûlée</h2><p>The café’s\r\nprice_list</p>"
    )
    text = extract_text(page.encode(encoding), "MENU.HTML")
    assert text == "Menü\n\n## Crème brûlée\n\nThe café’s price_list\n"


def test_html_gives_its_inline_images_and_fetches_none(here):
    source = f"data:image/png;base64,{base64.b64encode(png()).decode()}"
    page = (
        f'<figure><img src="{source}"><figcaption>A red\n box</figcaption></figure>'
        '<img src="logo.png" alt="Logo">'
    )
    (picture,) = extract(page.encode(), "a.html").pictures
    assert (picture.data, picture.caption) == (png(), "A red box")


def test_a_word_document_gives_each_image_its_own_caption(here):
    data = docx(
        *("Intro", png("red"), "Caption: Sales by region", png("blue"), "Figure 2: Costs"),
        png("green", (8, 8)),
    )
    found = extract(data, "REPORT.DOCX")
    assert found.text == "Intro\n\nSales by region\n\nFigure 2: Costs\n"
    assert [(each.data, each.caption) for each in found.pictures] == [
        (png("red"), "Sales by region"),
        (png("blue"), "Figure 2: Costs"),
    ]


def test_captions_above_their_images_go_with_the_image_below(here):
    data = docx("Figure 1: Sales", png("red"), "Figure 2: Costs", png("blue"), "The end.")
    assert [(each.data, each.caption) for each in extract(data, "a.docx").pictures] == [
        (png("red"), "Figure 1: Sales"),
        (png("blue"), "Figure 2: Costs"),
    ]


def test_a_workbook_gives_every_sheet_with_its_images(here):
    book = openpyxl.Workbook()
    book.active.title = "Sales"
    book.active.append(["Day", None, "Total"])
    book.active.append([datetime.date(2024, 2, 1), 0, 1.5])
    book.create_sheet("Map").add_image(openpyxl.drawing.image.Image(BytesIO(png())))
    found = extract(saved(book), "a.xlsx")
    assert found.text == (
        "## Sales\n\n| Day |  | Total |\n| --- | --- | --- |\n| 2024-02-01 | 0 | 1.5 |\n\n"
        "## Map\n\n"
    )
    assert [(each.caption, each.page) for each in found.pictures] == [("Map", 2)]


def test_a_deck_gives_its_slides_notes_chart_data_and_pictures(here):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Growth"
    slide.shapes.add_group_shape().shapes.add_picture(BytesIO(png()), 0, 0)
    data = CategoryChartData()
    data.categories = ["East", "West"]
    data.add_series("2024", (1.5, 2.5))
    slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 9000, 9000, data)
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    found = extract(saved(deck), "a.pptx")
    assert found.text == (
        "## Growth\n\n|  | 2024 |\n| --- | --- |\n| East | 1.5 |\n| West | 2.5 |\n\n"
        "> Speak slowly\n\n"
    )
    assert [each[:4] for each in found.pictures] == [(png(), "image/png", "Growth", 1)]


def test_an_image_is_one_figure_in_a_format_and_size_that_models_take(here):
    (picture,) = extract(png(size=(4000, 100), format="TIFF"), "site_plan.TIF").pictures
    assert (picture.caption, picture.mime_type) == ("site plan", "image/png")
    assert Image.open(BytesIO(picture.data)).size == (2000, 50)


def packed(size, piece=b"\0"):
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", piece * size)
    return file.getvalue()


REFUSALS = [
    ("a.pdf", b"not a PDF", {}, "broken, or is no PDF"),
    ("a.pdf", pdf([png()]), {}, "no text"),
    ("a.pdf", pdf(["1"], ["2"]), {"MAX_DOCUMENT_PAGES": 1}, "2 pages, and the limit is 1"),
    ("a.pdf", pdf(["1", png()]), {"MAX_IMAGE_PIXELS": 99}, "120 by 90 pixels"),
    ("a.png", png(), {"MAX_IMAGE_PIXELS": 99}, "120 by 90 pixels"),
    ("a.png", b"<svg/>", {}, "broken"),
    ("a.docx", compound({"EncryptedPackage": b"x"}), {}, "encrypted"),
    ("a.docx", packed(9), {}, "broken, or is no DOCX"),
    *(
        (name, packed(2000), {"MAX_UNPACKED_BYTES": 1999}, "unpacks to more than .* 1,999")
        for name in ("a.docx", "a.xlsx", "a.pptx")
    ),
    *(
        (name, packed(11, b"<p/>"), {"MAX_UNPACKED_BYTES": 1280}, "limit of 10 tags")
        for name in ("a.docx", "a.pptx")
    ),
    ("a.html", b"<p>" * 11, {"MAX_UNPACKED_BYTES": 1280}, "limit of 10 tags"),
    ("a.txt", b"12345", {"MAX_DOCUMENT_BYTES": 4}, "larger than the limit of 4"),
    ("a.txt", b"12345", {"MAX_CONTENT_BYTES": 4}, "longer than the limit of 4"),
    ("a.exe", bytes(range(256)) * 9, {}, "not text"),
]


@pytest.mark.parametrize(
    ("name", "data", "limits", "cause"), REFUSALS, ids=[f"{e[0]} {e[3]}" for e in REFUSALS]
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(
    here, configure, name, data, limits, cause
):
    configure(**limits)
    with pytest.raises(Unreadable, match=cause):
        extract(data, name)


def test_a_missing_library_names_the_extra(here, monkeypatch):
    monkeypatch.delitem(sys.modules, "mcp_resources.extraction.formats.html", raising=False)
    monkeypatch.setitem(sys.modules, "lxml", None)
    with pytest.raises(Unreadable, match=r"lxml.*django-mcp-resources\[knowledge\]"):
        extract_text(b"", "a.html")
