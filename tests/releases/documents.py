"""``python documents.py``, in a checkout of 0.1.0: make ``documents.sqlite3.xz``.

It holds documents that 0.1.0 misread. Set the variables of ``releases.environment`` first.
"""

import base64
import json
import lzma
import os
from io import BytesIO
from pathlib import Path

import django
import docx
import openpyxl
from django.core.management import call_command
from django.db import connection
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas


def picture(colour):
    Image.new("RGB", (120, 90), colour).save(file := BytesIO(), "PNG")
    return file


def write_files(folder):
    document = docx.Document()
    document.add_paragraph("The harbour opens in May.").add_run(" Walrus").font.hidden = True
    document.add_picture(picture("red"))
    document.add_paragraph("Figure 1: The harbour", "Caption")
    document.save(folder / "plan.docx")
    book = openpyxl.Workbook()
    book.active.append(["Lighthouse", 4])
    (hidden := book.create_sheet("Pay")).append(["Narwhal", 9])
    hidden.sheet_state = "hidden"
    book.save(folder / "stock.xlsx")
    canvas = Canvas(str(folder / "report.pdf"), (600, 800), invariant=True)
    canvas.drawImage(ImageReader(picture("blue")), 60, 600, 160, 120)
    canvas.drawString(60, 580, "Figure 2: The pier")
    canvas.save()
    (folder / "prices.csv").write_bytes("Tea,£5".encode("cp1252"))
    (folder / "leave.txt").write_bytes("Это руководство описывает отпуск.".encode("cp1251"))


if __name__ == "__main__":
    django.setup()
    site = Path(os.environ["DATA_DIR"])
    (folder := site / "files").mkdir(parents=True)
    write_files(folder)
    call_command("migrate", verbosity=0)
    call_command("mcp_index", "papers", str(folder))
    uploads = [
        {"uri": f"files://{path.name}", "name": path.name, "type": "upload"}
        | {"config": {"blob": base64.b64encode(path.read_bytes()).decode()}}
        for path in sorted(folder.iterdir())
    ]
    (site / "uploads.json").write_text(json.dumps({"resources": uploads}))
    call_command("mcp_import", str(site / "uploads.json"), "--publish")
    connection.cursor().execute("VACUUM INTO %s", [str(site / "whole")])
    Path("documents.sqlite3.xz").write_bytes(lzma.compress((site / "whole").read_bytes()))
