"""Pictures as every host takes them: PNG or JPEG, and small."""

from importlib.util import find_spec

from mcp_resources.catalogue.text_rendering import Rendering
from mcp_resources.core import conf
from mcp_resources.extraction import processes
from mcp_resources.extraction.values import Job, Unreadable
from mcp_resources.handlers.content import Content

# As base64, with the rest of their result, this is under the 1 MiB that some hosts allow.
MAX_BYTES = 750_000
# A result's pictures share those bytes, so each of more than this would be too poor to read.
MAX_PICTURES = 20

_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}


def is_picture(content: Content) -> bool:
    """Whether a content is sent as an image block."""
    return (content.mime_type or "").lower().startswith("image/")


def fitted(rendering: Rendering) -> Rendering:
    """A rendering with its pictures converted and scaled. Its text names any that is left out.

    It blocks.
    """
    pictures = list(filter(is_picture, rendering.media))
    shown, notes = [], []
    for picture in pictures[:MAX_PICTURES]:
        try:
            shown.append(_fitted(picture.data, MAX_BYTES // min(len(pictures), MAX_PICTURES)))
        except Unreadable as error:
            notes.append(f"A picture cannot be shown. {error}")
    if len(pictures) > MAX_PICTURES:
        notes.append(f"Only the first {MAX_PICTURES} pictures are shown.")
    sounds = (each for each in rendering.media if not is_picture(each))
    return rendering._replace(text="\n\n".join([rendering.text, *notes]), media=(*shown, *sounds))


def _fitted(data: bytes, room: int) -> Content:
    if find_spec("PIL") is None and len(data) <= room:
        # Pillow is in an extra, and most small pictures need nothing of it.
        for signature, mime_type in _SIGNATURES.items():
            if data.startswith(signature):
                return Content(data, mime_type=mime_type)
    settings = conf.current()
    job = Job(data, "picture", True, 1, settings.MAX_IMAGE_PIXELS, room, max_characters=0)
    found = processes.read(
        "image_block", job, settings.READ_TIMEOUT, settings.MAX_EXTRACTION_MEMORY
    )
    return Content(found.pictures[0].data, mime_type=found.pictures[0].mime_type)
