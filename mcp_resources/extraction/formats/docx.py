"""Word documents, as Markdown."""

from typing import Any

import mammoth

from mcp_resources.extraction.formats import html, office
from mcp_resources.extraction.values import Extraction, Job

_STYLES = "p[style-name='Caption'] => p.caption:fresh\np[style-name='Title'] => h1:fresh"


def read(job: Job) -> Extraction:
    images: dict[str, bytes] = {}

    def keep(image: Any) -> dict[str, str]:
        key = str(len(images))
        if job.figures:
            with image.open() as file:
                images[key] = file.read()
        return {"src": key}

    converted = mammoth.convert_to_html(
        office.archive(job),
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(keep),
        external_file_access=False,
    )
    return html.convert(job, converted.value, images.get)
