from io import BytesIO

import pypdfium2
import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfdoc import PDFStream
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

from mcp_resources.extraction.extractor import extract
from mcp_resources.extraction.formats import ocr
from tests.extraction.files import rows

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def page():
    return Canvas(BytesIO())


def read(page, **options):
    return extract(page.getpdfdata(), "a.pdf", **options)


def write(page, *lines, left=50, top=700):
    for number, line in enumerate(lines):
        page.drawString(left, top - 14 * number, line)


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_table_with_no_rules_keeps_each_value_under_its_heading(page, turn):
    page.translate(300, 400)
    page.rotate(turn)
    cells = [["Item", "Debit", "Credit"], ["Rent due", "-70", ""], ["Sale", "", "1,900"]]
    for column, left in enumerate((0, 120, 200)):
        for number, row in enumerate(cells):
            (page.drawRightString if column else page.drawString)(left, -20 * number, row[column])
    assert rows(read(page).text) == cells


def test_a_ruled_table_repeats_its_merged_cells(page):
    style = [("GRID", (0, 0), (-1, -1), 1, "black"), ("SPAN", (0, 1), (0, 2))]
    table = Table([["Depot", "Item"], ["West", "Long\nbolt"], ["", "Nut"]], style=style)
    table.wrapOn(page, 0, 0)
    table.drawOn(page, 50, 500)
    assert rows(read(page).text) == [["Depot", "Item"], ["West", "Long<br>bolt"], ["West", "Nut"]]


def test_columns_are_read_one_after_the_other_under_their_heading(page):
    left, right = ([f"the {side} column has line {n} here" for n in range(4)] for side in "AB")
    write(page, *left)
    write(page, *right, left=300)
    page.setFontSize(24)
    write(page, "A title that runs over both the columns", top=740)
    lines = [line for line in read(page).text.splitlines() if line]
    assert lines == ["# A title that runs over both the columns", *left, *right]


def test_a_superscript_stays_raised(page):
    text = page.beginText(50, 700)
    for words, size, rise in (("Limit 10", 12, 0), ("6", 8, 5), (" cells", 12, 0)):
        text.setFont("Helvetica", size)
        text.setRise(rise)
        text.textOut(words)
    page.drawText(text)
    assert read(page).text == "Limit 10⁶ cells\n\n"


def test_a_word_broken_at_a_lines_end_is_joined_and_a_real_hyphen_stays(page):
    write(page, "we resign, and re-sign a contract: a con-", "tract to re-", "sign")
    assert read(page).text.split()[-3:] == ["contract", "to", "re-sign"]


def test_a_form_gives_its_values_beside_their_labels(page):
    write(page, "Supplier:")
    page.acroForm.textfield(value="Quillworks", x=105, y=694, height=20)
    write(page, "Agreed", left=70, top=600)
    page.acroForm.checkbox(checked=True, x=50, y=597, size=14)
    assert read(page).text == "Supplier: Quillworks\n\n[x] Agreed\n\n"


def test_what_a_page_does_not_show_is_left_out_and_counted(page):
    write(page, "Shown")
    write(page, "covered", top=600)
    page.rect(45, 590, 90, 25, fill=1)
    write(page, "beyond", left=-200)
    page.textAnnotation("remark", Rect=(0, 0, 9, 9))
    page.setFillColor("white")
    write(page, "white", top=500)
    found = read(page)
    assert (found.text, found.hidden) == ("Shown\n\n", ["1 piece of hidden text", "1 comment"])


@pytest.fixture
def part_scanned(page):
    paper = Canvas(BytesIO(), pagesize=(300, 100))
    write(paper, "Gravel costs 45 a tonne", top=50)
    pixels = pypdfium2.PdfDocument(paper.getpdfdata())[0].render(3).to_pil()
    write(page, "Cover")
    page.showPage()
    page.setPageSize((300, 100))
    page.drawImage(ImageReader(pixels), 0, 0, 300, 100)
    return page


def test_a_scanned_page_is_read_by_ocr(part_scanned):
    found = read(part_scanned)
    assert found.sections[1] == ("[Read by OCR.]\n\nGravel costs 45 a tonne\n\n", 2)
    assert found.unread == []


def test_without_ocr_a_scanned_page_is_named_with_the_cure(part_scanned, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    found = read(part_scanned)
    assert found.unread == [f"Not read: page 2, which is a picture. {ocr.INSTALL}"]
    assert found.text == f"Cover\n\n[{found.unread[0]}]\n\n"


@pytest.mark.parametrize("turn", [0, 90])
def test_a_tick_box_that_is_drawn_reads_as_ticked_or_not(page, turn):
    page.translate(300, 300)
    page.rotate(turn)
    for bottom, label in ((0, "Crossed"), (-16, "Empty"), (-32, "Filled")):
        page.rect(0, bottom, 10, 10, fill=label == "Filled")
        page.drawString(15, bottom + 1, label)
    page.lines([(0, 0, 10, 10), (0, 10, 10, 0)])
    assert read(page).text == "[x] Crossed\n[ ] Empty\n[x] Filled\n\n"


def test_a_charts_key_and_a_field_of_squares_are_no_tick_boxes(page):
    write(page, "Sales", "Postcode")
    for left in (110, 120, 130):
        page.rect(left, 685, 10, 10)
    page.setFillColor("red")
    page.rect(35, 699, 10, 10, fill=True)
    assert read(page).text == "Sales\nPostcode\n\n"


def test_rows_stay_under_their_headings_after_many_that_leave_columns_empty(page):
    cells = [["No.", "Date", "Payee", "Sum"], *[["", "", "Ann", "5"]] * 10, ["7", "May", "Bo", "9"]]
    for number, row in enumerate(cells):
        for column, text in enumerate(row):
            page.drawString(50 + 90 * column, 700 - 14 * number - 16 * (number == 11), text)
    (table,) = read(page).text.strip().split("\n\n")
    assert rows(table) == cells


def test_words_that_are_printed_over_each_other_are_doubted(page):
    write(page, "Pay 1000 now")
    write(page, "Pay 2500 now")
    assert read(page).unread == [
        "Words on page 1 are printed over each other, and may be mixed up."
    ]


def named_as(page, letters):
    """The page, with a font that gives these names to a, b and c."""
    pairs = "".join(f"<{97 + n:x}><{ord(letter):04x}>" for n, letter in enumerate(letters))
    names = (
        f"begincmap 1 begincodespacerange<00><ff>endcodespacerange 3 beginbfchar{pairs}endbfchar"
    )
    font = page._doc.idToObject["F1"]
    font.local_attributes = [*font.local_attributes, "ToUnicode"]
    font.ToUnicode = page._doc.Reference(PDFStream(content=f"{names} endcmap"))
    return page


@pytest.mark.parametrize(
    ("word", "letters", "doubted"),
    [("abbbbc", "نور", True), ("abc", "نور", False), ("bac", "किल", True), ("abc", "किल", False)],
)
def test_a_font_that_misnames_or_misplaces_letters_is_doubted(page, word, letters, doubted):
    write(page, word)
    assert ("its words are unreliable" in read(named_as(page, letters)).text) == doubted


def test_a_dingbat_is_not_read_as_the_letter_that_it_is_stored_as(page):
    write(page, "*")
    data = page.getpdfdata().replace(b"/Helvetica", b"/MyDingbat")
    assert extract(data, "a.pdf").text.startswith("\ufffd\n")
