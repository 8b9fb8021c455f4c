"""Small documents made on the spot, and short ways to index them."""

from io import BytesIO

from django.contrib.auth.models import Group
from django.core.files.base import ContentFile
from PIL import Image

from mcp_resources import search
from mcp_resources.actions import datasources, documents
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.extraction import formats, processes
from mcp_resources.models import DataSource, Part
from mcp_resources.protocol.templates import Template
from mcp_resources.types.datasource import visibility
from tests.support.servers import eventually

PROSE = "This is a line of running text that is long enough to be taken for a paragraph."


def source(slug, files=None, *, publish=True, **fields):
    """A data source with these files, by name, indexed. A second call adds to it."""
    for name in (fields.get("access") or {}).get("groups", ()):
        Group.objects.get_or_create(name=name)
    found = DataSource.objects.filter(slug=slug).first()
    if fields or not found:
        found = datasources.save({"slug": slug, **fields}, found, user=SYSTEM)
    if publish:
        datasources.publish([found], user=SYSTEM)
    if files:
        add(found, files)
    index(found)
    return found


def add(source, files, user=SYSTEM):
    uploads = (ContentFile(d.encode() if isinstance(d, str) else d, n) for n, d in files.items())
    return documents.add(source, uploads, user=user)


def index(source):
    """Do the source's waiting work here, or wait for the server that is doing it."""

    def done():
        list(search.work(search.DATA_SOURCE, source.pk))
        return not search.is_busy(search.DATA_SOURCE, source.pk)

    eventually(done)
    source.refresh_from_db()


def sync(source):
    datasources.sync_now([source], user=SYSTEM)
    index(source)


def read_here(monkeypatch):
    """Read files in this process, which spares the start of one for each."""
    monkeypatch.setattr(processes, "read", lambda name, job, *_: formats.read(name, job))


def document_uri(source_id, name):
    values = {"dataSourceId": str(source_id), "path": name}
    return Template(visibility.DOCUMENT_TEMPLATE).expand(values)


def figure_uris(source):
    """The address of each picture, by its caption."""
    pictures = Part.objects.filter(document__source=source, kind__in=Part.PICTURES)
    return {part.text: visibility.figure_uri(source.pk, part.pk) for part in pictures}


def png(colour="red", size=(120, 90), format="PNG"):
    Image.new("RGB", size, colour).save(file := BytesIO(), format)
    return file.getvalue()


def pdf(*pages, **options):
    """A page is a list, from the top down, of text, image bytes and ``chart`` drawings."""
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := BytesIO(), (600, 800), invariant=True, **options)
    for page in pages:
        y = 760
        for item in page:
            y -= 20 if isinstance(item, str) else 130
            if isinstance(item, str):
                canvas.drawString(60, y, item)
            elif isinstance(item, bytes):
                canvas.drawImage(ImageReader(BytesIO(item)), 60, y, 160, 120)
            else:
                canvas.saveState()
                canvas.translate(60, y)
                item(canvas)
                canvas.restoreState()
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def chart(colour="blue"):
    """A bar chart for ``pdf``."""

    def draw(canvas):
        canvas.lines([(0, 0, 200, 0), (0, 0, 0, 110)])
        canvas.setFillColor(colour)
        for index, height in enumerate((30, 90, 60, 105)):
            canvas.rect(10 + 47 * index, 0, 40, height, stroke=0, fill=1)

    return draw


def docx(*items):
    """Paragraphs and images. Text that begins with "Caption: " gets Word's caption style."""
    import docx

    document = docx.Document()
    for item in items:
        if isinstance(item, bytes):
            document.add_picture(BytesIO(item))
        else:
            style = "Caption" if item.startswith("Caption: ") else None
            document.add_paragraph(item.removeprefix("Caption: "), style)
    document.save(file := BytesIO())
    return file.getvalue()
