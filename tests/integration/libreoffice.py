"""The older and the open formats, as LibreOffice saves them."""

import subprocess
from io import BytesIO

import docx
import openpyxl
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.comments import Comment

from mcp_resources.extraction.extractor import extract
from tests.extraction.files import rows
from tests.support.sources import png

HEBREW = "שלום עולם 123 מה נשמע"


@pytest.fixture(scope="module")
def saved_as(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libreoffice")

    def convert(document, source, target):
        document.save(path := str(folder / f"file.{source}"))
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", target, path]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return extract((folder / f"file.{target}").read_bytes(), f"file.{target}")

    return convert


@pytest.mark.parametrize("format", ["doc", "odt", "rtf", "pdf"])
def test_a_text_reads_as_it_is_shown(saved_as, format):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Policy 7"
    document.styles.add_style("Secret", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    line = document.add_paragraph("Limit 10")
    line.add_run("2").font.superscript = True
    line.add_run("secret").font.hidden = True
    document.add_comment(line.add_run(" of H"), "secret")
    line.add_run("2").font.subscript = True
    line.add_run("O")
    line.add_run("secret", "Secret")
    if format != "pdf":
        line._p.append(
            parse_xml(f"<w:r {nsdecls('w')}><w:sym w:font='Symbol' w:char='F0B3'/></w:r>")
        )
    table = document.add_table(3, 2, "Table Grid")
    table.cell(1, 0).merge(table.cell(2, 0)).text = "West"
    for place, text in {(0, 0): "Depot", (0, 1): "Item", (1, 1): "Bolt", (2, 1): "Nut"}.items():
        table.cell(*place).text = text
    document.add_picture(BytesIO(png()))
    document.add_paragraph("Figure 1: Red", "Caption")
    document.add_paragraph(HEBREW)
    found = saved_as(document, "docx", format)
    first = "Limit 10² of H₂O" + "≥" * (format != "pdf")
    assert {"Policy 7", first, HEBREW} <= set(found.text.splitlines())
    assert "secret" not in found.text
    assert rows(found.text) == [["Depot", "Item"], ["West", "Bolt"], ["West", "Nut"]]
    assert [each.caption for each in found.pictures] == ["Figure 1: Red"]
    assert ("1 comment" in found.hidden) == (format != "pdf")


@pytest.mark.parametrize("format", ["xls", "ods"])
def test_a_workbook_reads_as_it_is_shown(saved_as, format):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["a", "secret", "b"], ["secret"] * 3, [0.075, "secret", -2]):
        sheet.append(row)
    sheet["A3"].number_format, sheet["A1"].comment = "0.0%", Comment("secret", "")
    sheet.row_dimensions[2].hidden = sheet.column_dimensions["B"].hidden = True
    book.create_sheet("secret").sheet_state = "hidden"
    found = saved_as(book, "xlsx", format)
    assert found.text == "## Sheet\n\n| a | b |\n| --- | --- |\n| 7.5% | -2 |\n\n"
    assert sorted(found.hidden) == [
        "1 comment",
        "1 hidden column",
        "1 hidden row",
        "1 hidden sheet",
    ]


@pytest.mark.parametrize("format", ["ppt", "odp"])
def test_a_deck_reads_as_it_is_shown(saved_as, format):
    deck = pptx.Presentation()
    for title in ("secret", "Shown"):
        (slide := deck.slides.add_slide(deck.slide_layouts[5])).shapes.title.text = title
    deck.slides[0].element.set("show", "0")
    slide.shapes.add_picture(BytesIO(png()), 0, 0)
    table = slide.shapes.add_table(2, 2, 0, 4_000_000, 4_000_000, 1_000_000).table
    for index, text in enumerate(["A", "B", "", "10"]):
        table.cell(*divmod(index, 2)).text = text
    (raised := table.cell(1, 1).text_frame.paragraphs[0].add_run()).text = "6"
    raised.font._rPr.set("baseline", "30000")
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    found = saved_as(deck, "pptx", format)
    ((text, page),) = found.sections
    assert (text.splitlines()[0], page, found.hidden) == ("## Shown", 2, ["1 hidden slide"])
    assert rows(text) == [["A", "B"], ["", "10⁶"]]
    assert text.endswith("Speak slowly\n\n")
    assert [(each.caption, each.page) for each in found.pictures] == [("Shown", 2)]


def test_a_slides_title_keeps_its_strike_out(saved_as):
    deck = pptx.Presentation()
    title = deck.slides.add_slide(deck.slide_layouts[5]).shapes.title
    title.text = "Fee "
    (struck := title.text_frame.paragraphs[0].add_run()).text = "40"
    struck.font._rPr.set("strike", "sngStrike")
    assert saved_as(deck, "pptx", "odp").text == "## Fee ~~40~~\n\n"


@pytest.mark.parametrize("in_table", [True, False])
def test_list_numbers_that_a_doc_loses_are_named(saved_as, in_table):
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "Policy 7"
    holder = document.add_table(1, 2).cell(0, 0) if in_table else document
    holder.add_paragraph("Pay", "List Number")
    found = saved_as(document, "docx", "doc")
    assert ("1. Pay" in found.text, bool(found.unread)) == (not in_table, in_table)
