"""An image file as a picture that every host takes in a tool's result."""

from io import BytesIO

from mcp_resources.extraction.formats import image
from mcp_resources.extraction.values import Extraction, Job, Picture, Unreadable


def read(job: Job) -> Extraction:
    """One PNG or JPEG, of at most the job's ``max_unpacked_bytes``."""
    try:
        data, mime_type = image.servable(image.opened(job, job.data), job.data)
    except (OSError, SyntaxError, ValueError) as error:
        raise Unreadable(f"It is broken, or of an unknown format: {error}") from None
    if len(data) > job.max_unpacked_bytes:
        pixels, mime_type = image.flattened(image.opened(job, data)), "image/jpeg"
        while len(data) > job.max_unpacked_bytes:
            pixels.save(file := BytesIO(), "JPEG", quality=85)
            data, side = file.getvalue(), max(pixels.size) * 3 // 4
            pixels.thumbnail((side, side))
    return Extraction(pictures=[Picture(data, mime_type, "")])
