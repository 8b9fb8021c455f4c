from io import BytesIO

import docx
import openpyxl
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from mcp_resources.extraction.extractor import extract
from mcp_resources.extraction.formats import xlsx
from tests.extraction.files import rows, saved, unzipped, zipped
from tests.support.sources import png

pytestmark = pytest.mark.usefixtures("here")


def word(markup):
    document = docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'm')}>{markup}</w:p>"))
    return extract(saved(document), "a.docx")


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t xml:space='preserve'>{text}</w:t></w:r>"


UP, DOWN = (f"<w:vertAlign w:val='{each}script'/>" for each in ("super", "sub"))
FIELD = (
    "<w:r><w:fldChar w:fldCharType='begin'><w:ffData>{}</w:ffData></w:fldChar></w:r>"
    "<w:r><w:fldChar w:fldCharType='end'/></w:r>"
).format
CHOICES = "<w:listEntry w:val='Red'/><w:listEntry w:val='Blue'/>"


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (run("10") + run("-", UP) + run("6", UP), "10⁻⁶"),
        (run("H") + run("2", DOWN) + run("O"), "H₂O"),
        (run("x") + run("n", UP) + run("+1", UP), "x^(n+1)"),
        (run("1") + run("st", UP), "1st"),
        (run("5 ") + run("m", "<w:rFonts w:ascii='Symbol'/>") + run("g"), "5 μg"),
        ("<w:r><w:sym w:font='Wingdings' w:char='F0FE'/></w:r>", "☑"),
        ("<w:r><w:noBreakHyphen/><w:t>5</w:t></w:r>", "-5"),
        (run("old", "<w:strike/>"), "~~old~~"),
        (FIELD("<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>"), "[x]"),
        (FIELD("<w:checkBox><w:default w:val='0'/></w:checkBox>"), "[ ]"),
        (FIELD(f"<w:ddList><w:result w:val='1'/>{CHOICES}</w:ddList>"), "Blue"),
        (run("So ") + "<m:oMath><m:r><m:t>A=πr</m:t></m:r></m:oMath>", r"So $A=\pi r$"),
    ],
)
def test_word_text_reads_as_it_is_shown(markup, shown):
    assert word(markup).text == f"{shown}\n"


def test_word_keeps_headings_margins_and_merged_cells():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Policy 7"
    document.sections[0].footer.paragraphs[0].text = "Superseded"
    document.add_heading("Stock", 0)
    document.add_heading("Depots", 2)
    table = document.add_table(3, 2)
    table.cell(1, 0).merge(table.cell(2, 0)).text = "West"
    for place, text in {(0, 0): "Depot", (0, 1): "Item", (1, 1): "a|b", (2, 1): "Nut"}.items():
        table.cell(*place).text = text
    document.add_section()
    assert extract(saved(document), "a.docx").text == (
        "Policy 7\n\n# Stock\n\n## Depots\n\n| Depot | Item |\n| --- | --- |\n"
        "| West | a\\|b |\n| West | Nut |\n\nSuperseded\n"
    )


def test_what_word_hides_is_left_out_and_counted():
    document = docx.Document()
    document.styles.add_style("Secret", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    document.add_comment(document.add_paragraph().add_run("Shown"), "a remark")
    document.add_paragraph().add_run("by style", "Secret")
    hidden = document.add_paragraph().add_run("directly")
    hidden.font.hidden = True
    hidden.add_picture(BytesIO(png()))
    deleted = f"<w:del {nsdecls('w')}><w:r><w:delText>gone</w:delText></w:r></w:del>"
    document.add_paragraph()._p.append(parse_xml(deleted))
    found = extract(saved(document), "a.docx")
    assert (found.text, found.pictures) == ("Shown\n", [])
    assert found.hidden == ["1 comment", "1 tracked deletion", "2 pieces of hidden text"]


def test_cells_read_as_excel_shows_them():
    book = openpyxl.Workbook()
    area = CellRichText("m", TextBlock(InlineFont(vertAlign="superscript"), "2"))
    book.active.append([0.075, 1234, "=A1*2", area])
    book.active["A1"].number_format, book.active["B1"].number_format = "0.0%", "00000"
    assert rows(extract(saved(book), "a.xlsm").text) == [["7.5%", "01234", "=A1*2", "m²"]]


def test_what_excel_hides_is_left_out_and_counted():
    book = openpyxl.Workbook()
    for row in (["a", "secret", "b"], ["secret"] * 3, [1, "secret", 2]):
        book.active.append(row)
    book.active.row_dimensions[2].hidden = book.active.column_dimensions["B"].hidden = True
    book.active["A1"].comment = Comment("secret", "")
    (sheet := book.create_sheet("secret")).sheet_state = "veryHidden"
    sheet.add_image(openpyxl.drawing.image.Image(BytesIO(png())))
    found = extract(saved(book), "a.xlsx")
    assert (rows(found.text), found.pictures) == ([["a", "b"], ["1", "2"]], [])
    assert "secret" not in found.text
    assert found.hidden == ["1 hidden row", "1 hidden column", "1 comment", "1 hidden sheet"]


def test_a_sheet_that_is_read_in_pieces_keeps_its_rows_in_order(monkeypatch):
    monkeypatch.setattr(xlsx, "PIECE_BYTES", 500)
    book = openpyxl.Workbook()
    for number in range(40):
        book.active.append([number, -number - 1])
    found = extract(saved(book), "a.xlsx")
    assert rows(found.text) == [[str(n), str(-n - 1)] for n in range(40)]
    assert found.text.count("## Sheet") == 1


def test_a_damaged_sheet_is_named_and_the_rest_are_read():
    book = openpyxl.Workbook()
    book.create_sheet("Good").append(["kept"])
    parts = unzipped(saved(book))
    del parts["xl/worksheets/sheet1.xml"]
    found = extract(zipped(parts), "a.xlsx")
    assert found.unread == ["Not read: the sheet Sheet, which is damaged."]
    assert found.text == f"## Sheet\n\n[{found.unread[0]}]\n\n## Good\n\nkept\n\n"


def slides(*titles):
    deck = pptx.Presentation()
    for title in titles:
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    return deck


def test_what_powerpoint_hides_is_left_out_and_slides_keep_their_numbers():
    deck = slides("secret", "Shown")
    deck.slides[0].element.set("show", "0")
    deck.slides[0].shapes.add_picture(BytesIO(png()), 0, 0)
    deck.slides[1].shapes.add_textbox(-900, 0, 500, 500).text = "secret"
    (box := deck.slides[1].shapes.add_textbox(0, 0, 500, 500)).text = "secret"
    box.element.nvSpPr.cNvPr.set("hidden", "1")
    found = extract(saved(deck), "a.pptx")
    assert (found.sections, found.pictures) == ([("## Shown\n\n", 2)], [])
    assert found.hidden == ["1 hidden slide", "2 hidden shapes"]


def test_a_damaged_slide_is_named():
    parts = unzipped(saved(slides("One", "Two"))) | {"ppt/slides/slide1.xml": b"<"}
    found = extract(zipped(parts), "a.pptx")
    assert found.text == "[Not read: slide 1, which is damaged.]\n\n## Two\n\n"


def test_a_charts_values_stay_with_their_categories():
    deck, bars, dots = slides(""), CategoryChartData(number_format="0%"), XyChartData()
    bars.categories = ["East", "West"]
    bars.add_series("Share", (None, 0.25))
    dots.add_series("Speed").add_data_point(3, 9)
    deck.slides[0].shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 90, 90, bars)
    deck.slides[0].shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 90, 90, dots)
    found = rows(extract(saved(deck), "a.pptx").text)
    assert found == [["", "Share"], ["West", "25%"], ["", "Speed"], ["3", "9"]]


def test_each_picture_on_a_slide_takes_the_caption_under_it():
    shapes = (deck := slides("Results")).slides[0].shapes
    for left, colour in ((0, "red"), (5000, "blue")):
        shapes.add_picture(BytesIO(png(colour)), left, 0, 900, 900)
    for left, text in ((5000, "Figure 2: Costs"), (0, "Figure 1: Sales")):
        shapes.add_textbox(left, 1000, 900, 90).text = text
    found = [(each.data, each.caption) for each in extract(saved(deck), "a.pptx").pictures]
    assert found == [(png("red"), "Figure 1: Sales"), (png("blue"), "Figure 2: Costs")]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.doc", rb"{\rtf1 Hello}"),
        ("a.xls", b"<html><p>Hello"),
        ("a.doc", b"Hello\n"),
        ("a.ppt", saved(slides("Hello"))),
    ],
    ids=["rtf", "html", "text", "pptx"],
)
def test_a_file_under_another_formats_name_is_read_as_what_it_is(name, data):
    assert extract(data, name).text.strip("# \n") == "Hello"


def test_words_default_style_hides_and_strikes_out_until_another_undoes_it():
    document = docx.Document()
    normal, plain = (document.styles[name].font for name in ("Normal", "Body Text"))
    normal.hidden = normal.strike = True
    plain.hidden = plain.strike = False
    document.add_paragraph("secret")
    document.add_paragraph("Shown", "Body Text")
    found = extract(saved(document), "a.docx")
    assert (found.text, found.hidden) == ("Shown\n", ["1 piece of hidden text"])


def test_a_list_that_skips_a_level_gains_no_bullet_and_is_doubted():
    level = r"{\listlevel\levelnfc0\levelstartat1{\leveltext\'02\'0%d.;}{\levelnumbers\'01;}}"
    levels = "".join(level % depth for depth in range(3))
    items = "".join(rf"\pard\ls1\ilvl{n} {text}\par" for n, text in ((0, "a"), (2, "b"), (1, "c")))
    data = (
        r"{\rtf1{\*\listtable{\list" + levels + r"\listid1}}"
        r"{\*\listoverridetable{\listoverride\listid1\ls1}}" + items + "}"
    )
    found = extract(data.encode(), "a.rtf")
    assert found.text.split()[:4] == ["1.", "a", "1.", "b"]
    assert found.unread == ["A list skips a level, so some of its numbers may be too low."]


def test_a_sheets_header_that_ends_in_a_space_is_read():
    (book := openpyxl.Workbook()).active["A1"] = "Fees"
    book.active.oddHeader.center.text = "Draft "
    parts, name = unzipped(saved(book)), "xl/worksheets/sheet1.xml"
    parts[name] = parts[name].replace(b"<oddHeader>", b'<oddHeader xml:space="preserve">')
    assert "Header: Draft" in extract(zipped(parts), "a.xlsx").text
