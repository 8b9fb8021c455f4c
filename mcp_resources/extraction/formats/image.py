"""Image files, and the images inside other formats."""

import re
from io import BytesIO
from pathlib import PurePosixPath

from PIL import Image, ImageOps, UnidentifiedImageError

from mcp_resources.extraction import formats
from mcp_resources.extraction.formats import ocr
from mcp_resources.extraction.formats.omissions import Omissions
from mcp_resources.extraction.values import Extraction, Job, Picture, Section, Unreadable

# Models scale larger images down, and hosts refuse very large ones.
LONGEST_SIDE = 2000
LARGEST_FILE = 2 * 1024 * 1024
# Anything smaller in a document is a bullet, an icon or a rule.
SHORTEST_SIDE = 32

_DECODERS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")

# The job's own limit is checked instead, before any pixel is decoded.
Image.MAX_IMAGE_PIXELS = None


def read(job: Job) -> Extraction:
    caption = re.sub(r"[_\-]+", " ", PurePosixPath(job.name).stem)
    found = Extraction(pictures=[Picture(*servable(opened(job, job.data), job.data), caption)])
    image, omissions = opened(job, job.data), Omissions()
    # A scanner saves its pages as one TIFF. The frames of other formats are an animation.
    pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    formats.check_pages(job, pages)
    for number in range(1, pages + 1) if ocr.is_installed() or pages > 1 else ():
        image.seek(number - 1)
        check_pixels(job, *image.size)
        try:
            ocr.check_available(job)
            pixels = flattened(ImageOps.exif_transpose(image))
            text = ocr.read(pixels, max(pixels.size) / 800)
        except Unreadable as error:
            text = omissions.unread(f"any words on page {number}. {str(error).rstrip('.')}")
        found.sections += [Section(text, number)]
    return omissions.record(found)


def embedded(job: Job, data: bytes, caption: str, page: int | None = None) -> list[Picture]:
    """The picture for an image in a document, unless it is tiny, damaged or a metafile."""
    try:
        image = opened(job, data)
        if min(image.size) < SHORTEST_SIDE:
            return []
        return [Picture(*servable(image, data), caption, page)]
    except (OSError, SyntaxError, ValueError):
        return []


def check_pixels(job: Job, width: int, height: int) -> None:
    """Refuse an image that would take too much memory to decode."""
    if width * height > job.max_pixels:
        raise Unreadable(
            f"An image has {width:,} by {height:,} pixels, "
            f"and the limit is {job.max_pixels:,} in all."
        )


def encode(image: Image.Image) -> tuple[bytes, str]:
    """Pixels on white as a PNG, or as a JPEG if that is too large, with its MIME type."""
    flat = flattened(image)
    flat.save(file := BytesIO(), "PNG")
    if file.tell() <= LARGEST_FILE:
        return file.getvalue(), "image/png"
    flat.save(file := BytesIO(), "JPEG", quality=88)
    return file.getvalue(), "image/jpeg"


def flattened(image: Image.Image) -> Image.Image:
    """An image on white, in RGB, and no longer than ``LONGEST_SIDE``."""
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256)
    # Each copy of a large image takes hundreds of megabytes, so it shrinks first where it can.
    if image.mode not in ("RGB", "RGBA") or "transparency" in image.info:
        image = image.convert("RGBA")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image = image.convert("RGBA")
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat


def opened(job: Job, data: bytes) -> Image.Image:
    """An image of a known format and within the limit. No pixel is decoded yet."""
    try:
        image = Image.open(BytesIO(data), formats=_DECODERS)
    except UnidentifiedImageError:
        raise ValueError(f"it is none of {', '.join(_DECODERS)}.") from None
    check_pixels(job, *image.size)
    return image


def servable(image: Image.Image, data: bytes) -> tuple[bytes, str]:
    """An upright PNG or JPEG with its MIME type: ``data`` itself, if that will do."""
    image.load()
    as_it_is = (
        image.format in ("PNG", "JPEG")
        and image.mode != "CMYK"
        and max(image.size) <= LONGEST_SIDE
        and len(data) <= LARGEST_FILE
        and not image.getexif()
    )
    if as_it_is:
        return data, f"image/{str(image.format).lower()}"
    ImageOps.exif_transpose(image, in_place=True)
    return encode(image)
