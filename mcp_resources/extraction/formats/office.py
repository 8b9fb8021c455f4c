"""What DOCX, XLSX and PPTX files have in common."""

from collections.abc import Iterable
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from mcp_resources.extraction import formats
from mcp_resources.extraction.values import Job, Unreadable

# Office wraps an encrypted file in the container of its older formats.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_CHUNK = 1024 * 1024


def archive(job: Job, *, streamed: bool = False) -> BytesIO:
    """The file, once it is known to be a ZIP archive that unpacks within the limit.

    Its tags are limited too, unless its reader is ``streamed`` and builds no tree of them.
    """
    if job.data.startswith(_COMPOUND_FILE):
        raise Unreadable("The file is encrypted, or is in the format of Office 2003 or earlier.")
    with ZipFile(BytesIO(job.data)) as zipped:
        members = zipped.infolist()
        if sum(member.file_size for member in members) > job.max_unpacked_bytes:
            limit = job.max_unpacked_bytes
            raise Unreadable(f"The file unpacks to more than the limit of {limit:,} bytes.")
        tags = 0
        for member in members:
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ValueError("it is compressed in a way that Office does not use.")
            # A whole read would unpack a member that understates its size before noticing.
            with zipped.open(member) as file:
                while chunk := file.read(_CHUNK):
                    if not streamed:
                        formats.check_tags(job, tags := tags + chunk.count(b"<"))
    return BytesIO(job.data)


def row(cells: Iterable[object]) -> str:
    """A table's row as a line, without the empty cells at its end."""
    words = ["" if cell is None else " ".join(str(cell).split()) for cell in cells]
    while words and not words[-1]:
        words.pop()
    return " | ".join(words)
