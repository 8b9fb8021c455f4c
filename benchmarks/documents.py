"""Reading documents, beside MarkItDown: ``python -m benchmarks.documents [FOLDER]...``.

With no folder it makes its own files. MarkItDown is installed into an environment of its own,
since it pins libraries that the project also uses.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import docx
import openpyxl
from reportlab.pdfgen.canvas import Canvas

from benchmarks import harness

PEER_PACKAGE = "markitdown[docx,outlook,pdf,pptx,xls,xlsx]"
# Each line that it is given is a file, and each that it prints is the seconds taken, or null.
PEER_PROGRAM = """
import sys, time
from markitdown import MarkItDown
converter = MarkItDown()
print("null", flush=True)
for line in sys.stdin:
    start = time.perf_counter()
    try:
        converter.convert(line.rstrip("\\n"))
        print(time.perf_counter() - start, flush=True)
    except Exception:
        print("null", flush=True)
"""
# MarkItDown passes these through as their source.
NOT_CONVERTED = {"eml", "rtf"}
SENTENCE = "The depot holds gravel, sand and bolts for the works in the western district."


def write_samples(folder: Path, size: int) -> list[Path]:
    """A file of each common format, with ``size`` lines or rows."""
    text, book, pages = docx.Document(), openpyxl.Workbook(), Canvas(str(folder / "text.pdf"))
    last = text.add_paragraph()
    for number in range(size):
        last.insert_paragraph_before(SENTENCE)
        book.active.append([number, SENTENCE, number / 7])
        pages.drawString(50, 780 - 14 * (number % 50), SENTENCE)
        if number % 50 == 49:
            pages.showPage()
    text.save(str(folder / "text.docx"))
    book.save(folder / "rows.xlsx")
    pages.save()
    (folder / "list.html").write_text("<ol>" + f"<li>{SENTENCE}</li>" * size)
    return sorted(folder.iterdir())


def seconds(path: Path) -> float | None:
    """The time to a file's text, with the trip to the child process. None if it is refused."""
    from mcp_resources.extraction.extractor import extract
    from mcp_resources.extraction.values import Unreadable

    start = time.perf_counter()
    try:
        extract(path.read_bytes(), path.name, figures=False, ocr=False)
    except Unreadable:
        return None
    return time.perf_counter() - start


def compare(paths: list[Path], environment: Path) -> None:
    """Time the two in turn on each file, twice, and keep each one's better time."""
    from mcp_resources.extraction import formats

    uv = str(Path(sys.executable).with_name("uv"))
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, environment], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", environment, PEER_PACKAGE], check=True)
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)
    command = [environment / "bin" / "python", "-W", "ignore", "-c", PEER_PROGRAM]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as peer:

        def theirs(path: Path) -> float | None:
            print(path, file=peer.stdin)
            return json.loads(peer.stdout.readline())

        peer.stdout.readline()
        for path in paths:
            if (format := formats.identify(path.name)) in formats.MARKDOWN - NOT_CONVERTED:
                ours, others = zip(*((seconds(path), theirs(path)) for _ in range(2)), strict=True)
                if None not in ours + others:
                    for key in (format, "all"):
                        times[key].append((min(ours), min(others)))
    rows = []
    for format, pairs in sorted(times.items()):
        ours, others = (1000 * sum(each) for each in zip(*pairs, strict=True))
        met = harness.verdict(f"{format} beside MarkItDown", ours <= others)
        rows.append([format, len(pairs), f"{ours:,.0f}", f"{others:,.0f}", met])
    header = ["Format", "Files", "Ours, ms", "MarkItDown, ms", "Target"]
    harness.table("Files that both read", header, rows)


def growth(small: list[Path], large: list[Path]) -> None:
    """Check that ten times the content takes about ten times as long."""
    rows = [
        harness.at_most(one.name, seconds(other) / min(seconds(one), seconds(one)), 20, "times")
        for one, other in zip(small, large, strict=True)
    ]
    harness.table("Ten times the content", ["File", "Time", "Target"], rows)


def main() -> None:
    with harness.scratch_site(), tempfile.TemporaryDirectory() as scratch:
        environment = Path(scratch) / "markitdown"
        if folders := [Path(each).resolve() for each in sys.argv[1:]]:
            compare(sorted(path for each in folders for path in each.rglob("*.*")), environment)
        else:
            small, large = (
                write_samples(Path(tempfile.mkdtemp(dir=scratch)), size) for size in (1000, 10_000)
            )
            compare(small, environment)
            growth(small, large)
    harness.finish()


if __name__ == "__main__":
    main()
