import base64
import json
from email.message import EmailMessage

import compressed_rtf
import pytest

from mcp_resources.extraction.extractor import extract, extract_text
from tests.extraction.files import compound, rows, zipped
from tests.support.sources import pdf, png

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("10<sup>6</sup> CO<span style='vertical-align:sub'>2</span>", "10⁶ CO₂"),
        ("<ol start=3 type=I><li>a<li>b</ol>", "III. a\nIV. b"),
        (
            "<input type=checkbox checked>Yes <input value=Ann><input type=hidden value=x>",
            "[x] Yes Ann",
        ),
        ("<select><option>a<option selected>b</select>", "b"),
        ("<div>" * 900 + "deep", "deep"),
        ("<p>a<o:p @x=1>b</o:p></p></body></html><p>c", "ab\n\nc"),
        ("<div>10</div><div>20</div><dl><dt>a<dd>b</dl>", "10\n\n20\n\na\n\nb"),
        ("<ol><li>a</li><ul><li>b</ul>c<div><li>d</div></ol>", "1. a\n   - b\n   c\n2. d"),
        ("<a href=x><table>Fees<tr><td>1<td>2</table></a>", "Fees\n\n| 1 | 2 |\n| --- | --- |"),
        ("<pre>1<br>2</pre>", "```\n1\n2\n```"),
        ("<epub:switch><epub:case>a</epub:case><epub:default>b</epub:default></epub:switch>", "b"),
        (
            "<math><mstack><mn>1</mn><mn>2</mn></mstack></math>",
            r"$\text{[Not read: a sum that is set out in columns.]}$",
        ),
        ("<pre>a\n  b</pre>", "```\na\n  b\n```"),
        ("<iframe src=b.html></iframe>", "[Not read: the embedded page b.html.]"),
    ],
    ids=lambda value: value[:20],
)
def test_html_reads_as_a_browser_shows_it(markup, shown):
    assert extract_text(markup.encode(), "a.html") == f"{shown}\n"


def test_html_tables_keep_each_value_under_its_heading():
    page = (
        "<table><form><tr><th>A<th>B<th>C</tr></form><tr><td rowspan=2>1<td colspan=2>2"
        "<tr><td><td><table><tr><td>x<td>y</table></table>"
    )
    nested = "<table><tr><td>x</td><td>y</td></tr></table>"
    found = rows(extract_text(page.encode(), "a.html"))
    assert found == [["A", "B", "C"], ["1", "2", "2"], ["1", "", nested]]


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("<meta charset=iso-8859-1>", "cp1252", "£5, ½ €"),
        ("<meta http-equiv=content-type content='text/html; charset=KOI8-R'>", "koi8-r", "Да"),
        ("<meta charset=windows-1252>", "utf-8-sig", "£5"),
    ],
)
def test_html_is_read_in_the_encoding_that_it_declares(declared, encoding, text):
    assert extract_text(f"{declared}{text}".encode(encoding), "a.html") == f"{text}\n"


def test_what_a_page_hides_is_left_out_and_counted():
    page = (
        "<style>.a > p, #b {display:none} @media print {p {display:none}}</style>"
        "<div class=a><p>x</p><p style='display:block'>Shown</p></div><i id=b>x</i>"
        "<p hidden>x</p><!-- x --><p style='visibility: hidden'>x</p><p>too</p>"
    )
    found = extract(page.encode(), "a.html")
    assert (found.text, found.hidden) == (
        "Shown\n\ntoo\n",
        ["1 comment", "4 pieces of hidden text"],
    )


def test_a_book_is_read_in_its_order_with_its_figures_and_names_a_missing_chapter():
    items = "".join(f'<item id="{name}" href="{name}.xhtml"/>' for name in "abc")
    order = "".join(f'<itemref idref="{name}"/>' for name in "bac")
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="x/book.opf"/></container>',
        "x/book.opf": f"<package>{items}{order}</package>",
        "x/a.xhtml": '<figure><figcaption>Map</figcaption><img src="../m.png"/></figure>',
        "x/b.xhtml": "<html><head><title/></head><body><h1>One</h1></body></html>",
        "m.png": png(),
    }
    found = extract(zipped(book), "a.epub")
    assert found.text == f"# One\n\nMap\n\n[{found.unread[0]}]\n"
    assert "chapter 3" in found.unread[0]
    assert [(each.data, each.caption) for each in found.pictures] == [(png(), "Map")]


def test_rtf_reads_as_it_is_shown():
    data = (
        rb"{\rtf1\ansi{\header Policy 7\par}Caf\'e9 10{\super 6}{\v secret} H\sub 2\nosupersub O"
        rb"{\deleted old}{\*\annotation remark}\par}"
    )
    found = extract(data, "a.rtf")
    assert found.text == "Café 10⁶ H₂O\n\nPolicy 7\n"
    assert found.hidden == ["1 piece of hidden text", "1 tracked deletion", "1 comment"]


def test_a_nested_table_in_rtf_keeps_its_columns_and_not_its_fallback():
    end = rb"{\*\nesttableprops\trowd\cellx100\cellx200\nestrow}{\nonesttables old\par}"
    row = rb"\pard\intbl\itap2 %s\nestcell %s\nestcell" + end
    inner = row % (b"A", b"B") + row % (b"1", b"2")
    data = rb"{\rtf1\trowd\cellx900%s\pard\intbl\cell\row}" % inner
    assert extract_text(data, "a.rtf") == "| A | B |\n| --- | --- |\n| 1 | 2 |\n"


@pytest.mark.parametrize("label", ["base64 ", "BASE64\t", "base64 (as sent)", "\n base64"])
def test_mail_is_decoded_however_its_transfer_encoding_is_spelt(label):
    message = f"Subject: Fees\nContent-Transfer-Encoding: {label}\n\nUGF5IG5vdw==\n"
    assert extract_text(message.encode(), "a.eml") == "# Fees\n\nPay now\n"


def test_utf_8_that_a_script_wrote_into_rtf_is_read():
    assert extract_text("{\\rtf1\\ansi Zoë ✅ 🎨}".encode(), "a.rtf") == "Zoë ✅ 🎨\n"


def test_mail_is_decoded_with_its_attachments_and_without_its_blind_copies():
    message = EmailMessage()
    message["Subject"], message["From"], message["Bcc"] = "Café", "a@example.com", "b@example.com"
    message.set_content("plain")
    message.add_alternative("<p>£5 m<sup>2</sup>", subtype="html", charset="cp1252", cte="base64")
    message.add_attachment(pdf(["Terms"]), "application", "octet-stream", filename="terms.pdf")
    message.add_attachment(b"\0", "application", "zip", filename="all.zip")
    found = extract(message.as_bytes(), "a.eml")
    assert found.text == (
        "# Café\n\nFrom: a@example.com\n\n£5 m²\n\n## Attachment: terms.pdf\n\nTerms\n\n"
        "[Not read: the attachment all.zip. Its format is not known.]\n"
    )
    assert (len(found.unread), found.hidden) == (1, ["1 list of Bcc recipients"])


def test_an_outlook_message_gives_the_page_that_its_rtf_wraps():
    body = rb"{\rtf1\ansi\fromhtml1{\*\htmltag <p>}\htmlrtf x\htmlrtf0 \'a35{\*\htmltag </p>}}"
    streams = {
        "__properties_version1.0": b"",
        "__substg1.0_0037001F": "Café".encode("utf-16-le"),
        "__substg1.0_10090102": compressed_rtf.compress(body),
    }
    assert extract_text(compound(streams), "a.msg") == "# Café\n\n£5\n"


def test_a_notebook_gives_its_prose_code_results_and_plots():
    plot = {"data": {"image/png": base64.b64encode(png()).decode(), "text/plain": "<Figure>"}}
    cells = [
        {"cell_type": "markdown", "source": ["# Sales"]},
        {"cell_type": "code", "source": "f()", "outputs": [{"text": ["\x1b[1m7\n"]}, plot]},
        {"cell_type": "code", "source": "secret", "metadata": {"tags": ["remove-cell"]}},
    ]
    found = extract(json.dumps({"cells": cells}).encode(), "a.ipynb")
    assert (found.text, found.hidden) == (
        "# Sales\n\n```\nf()\n```\n\n```\n7\n```\n",
        ["1 hidden cell"],
    )
    assert [(each.data, each.caption) for each in found.pictures] == [(png(), "Sales")]
